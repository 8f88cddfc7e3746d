package dev.weft.cli.trace;

import dev.weft.cli.console.Warnings;
import dev.weft.cli.dump.DumpResponses;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.recorder.dump.DumpRequest;
import dev.weft.internal.recorder.dump.TraceFolder;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code weft trace dump}. */
@Command(
    name = "dump",
    description = "Ask the running ranks that write to DIR for their dumps, and wait for them.",
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {"0:every rank answered", "1:a rank, or all, did not answer", "2:bad usage"})
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class DumpCommand implements Callable<Integer> {
  private static final long POLL_MILLIS = 100;

  /** Time for every job that shares the folder to see the request. */
  private static final double LEAST_SECONDS = 1;

  @Spec CommandSpec spec;

  @Parameters(arity = "0..1", paramLabel = "DIR", description = DumpSource.FOLDER_HELP)
  @Nullable Path path;

  @Option(names = "--active-only", description = "Leave out the calls that have completed.")
  boolean activeOnly;

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      description = "How long to wait for the last rank (default: ${DEFAULT-VALUE}).")
  int waitSeconds = 10;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (waitSeconds < 1) {
      throw new IllegalArgumentException("--wait is " + waitSeconds + "; give at least 1 second");
    }
    Warnings.ofVariables(spec.commandLine().getErr());
    TraceFolder folder = path == null ? TraceFolder.ofEnvironment() : new TraceFolder(path, false);
    List<DumpResponses.Job> jobs;
    try {
      folder.create();
      jobs = ask(folder.path());
    } catch (IOException e) {
      throw AtomicFiles.cannotWrite(folder.path(), e);
    }
    if (jobs.isEmpty()) {
      throw new IllegalStateException(
          "no rank answered within %s s; is a job running whose WEFT_TRACE_DIR is %s?"
              .formatted(waitSeconds, folder.path()));
    }
    jobs.forEach(job -> spec.commandLine().getOut().println(describe(job, folder.path())));
    return isComplete(jobs) ? 0 : 1;
  }

  private List<DumpResponses.Job> ask(Path folder) throws IOException, InterruptedException {
    DumpResponses responses = new DumpResponses(folder);
    DumpRequest request = DumpRequest.post(folder, activeOnly);
    long start = System.nanoTime();
    try {
      while (true) {
        Thread.sleep(POLL_MILLIS);
        double seconds = (System.nanoTime() - start) / 1e9;
        List<DumpResponses.Job> jobs = responses.poll(request.token());
        if (seconds >= waitSeconds || (seconds >= LEAST_SECONDS && isComplete(jobs))) {
          return jobs;
        }
      }
    } finally {
      request.withdraw(folder);
    }
  }

  private static boolean isComplete(List<DumpResponses.Job> jobs) {
    return !jobs.isEmpty() && jobs.stream().allMatch(job -> job.silentRanks().isEmpty());
  }

  private static String describe(DumpResponses.Job job, Path folder) {
    List<Integer> silent = job.silentRanks();
    return "Job %s: %s of %s ranks dumped to %s.%s"
        .formatted(
            Printable.of(job.id()),
            job.worldSize() - silent.size(),
            job.worldSize(),
            Printable.of(folder.toString()),
            silent.isEmpty() ? "" : " No answer from ranks " + silent + ".");
  }
}
