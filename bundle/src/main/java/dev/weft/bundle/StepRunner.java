package dev.weft.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.bundle.StepResult.Status;
import dev.weft.cli.launch.ProcessTree;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Runs steps one at a time, and ends all processes of a step when its time is up. */
final class StepRunner {
  /** What is kept back from the limit, to end the last step and write the report. */
  private static final Duration RESERVE = Duration.ofSeconds(5);

  private static final Duration GRACE = Duration.ofSeconds(2);
  private static final int HEAD_BYTES = 24 << 10;
  private static final int TAIL_BYTES = 40 << 10;

  /** A JVM's report of a crash goes on to dump memory, which might hold anything. */
  private static final int CRASH_LINES = 60;

  private enum End {
    EXITED,
    TIME_UP,
    STOPPED
  }

  private final Path scratch;
  private final long deadline;
  private final long longestStep;
  private final CompletableFuture<End> stop = new CompletableFuture<>();

  /** No step gets more than half the limit, so that one that hangs leaves time for others. */
  StepRunner(Path scratch, Duration limit) {
    this.scratch = scratch;
    this.deadline = System.nanoTime() + limit.minus(RESERVE).toNanos();
    this.longestStep = limit.toNanos() / 2;
  }

  /** Ends the step that is running, and starts no other. Any thread may call it. */
  void stop() {
    stop.complete(End.STOPPED);
  }

  StepResult run(Step step) throws IOException, InterruptedException {
    long start = System.nanoTime();
    long left = deadline - start;
    if (stop.isDone()) {
      return StepResult.of(Status.UNTESTED, "the check was stopped first");
    }
    if (step.obstacle() != null || left <= 0) {
      return step.withoutTime("the time limit came first");
    }
    Path folder = Files.createTempDirectory(scratch, "");
    Path out = folder.resolve("stdout");
    Path err = folder.resolve("stderr");
    ProcessBuilder builder = new ProcessBuilder(step.command()).directory(folder.toFile());
    builder.environment().clear();
    builder.environment().putAll(step.environment());
    builder.environment().put("TMPDIR", folder.toString());
    builder.redirectOutput(out.toFile()).redirectError(err.toFile());
    ProcessTree tree = ProcessTree.start(builder, "");
    End end;
    try {
      tree.process().getOutputStream().close();
      end =
          tree.process()
              .onExit()
              .thenApply(_ -> End.EXITED)
              .applyToEither(stop, first -> first)
              .completeOnTimeout(End.TIME_UP, Math.min(left, longestStep), TimeUnit.NANOSECONDS)
              .join();
    } finally {
      end(tree);
    }
    List<String> output = new ArrayList<>(excerpt(out));
    List<String> errors = excerpt(err);
    StepResult verdict =
        switch (end) {
          case EXITED -> judge(step, tree.process().exitValue(), out, errors);
          case STOPPED -> unfinished(out, errors, Status.UNTESTED, "the check was stopped");
          case TIME_UP ->
              left > longestStep
                  ? unfinished(out, errors, Status.UNTESTED, "it took over half of the time limit")
                  : unfinished(
                      out, errors, step.withoutTime("").status(), "the time limit ended it");
        };
    if (verdict.status() != Status.PASSED) {
      output.addAll(errors);
      output.addAll(leftovers(folder));
    }
    return new StepResult(
        verdict.status(), verdict.note(), (System.nanoTime() - start) / 1e9, output);
  }

  /** A process that is stuck in a driver outlives even SIGKILL, and must not hold up the report. */
  private static void end(ProcessTree tree) throws InterruptedException {
    FutureTask<Boolean> ending =
        new FutureTask<>(
            () -> {
              ProcessTree.end(List.of(tree), GRACE);
              return true;
            });
    Thread.ofPlatform().daemon().start(ending).join(GRACE.multipliedBy(2));
  }

  private static StepResult judge(Step step, int status, Path out, List<String> errors)
      throws IOException {
    if (status == 0) {
      return step.verdict().apply(lines(Files.readAllBytes(out)));
    }
    String last = errors.isEmpty() ? "" : ": " + errors.getLast();
    return unfinished(out, errors, Status.FAILED, "exit status " + status + last);
  }

  /** A case that has failed counts, even if its step never came to an end. */
  private static StepResult unfinished(Path out, List<String> errors, Status status, String reason)
      throws IOException {
    return Stream.concat(
            StepVerdicts.after("FAIL ", lines(Files.readAllBytes(out))).stream(),
            errors.stream().filter(line -> line.matches("round \\d+ of .* FAILED: .*")))
        .findFirst()
        .map(failure -> StepResult.of(Status.FAILED, failure))
        .orElse(StepResult.of(status, reason));
  }

  /** What crashed JVMs wrote, and the output of a test's own child if the test was ended. */
  private static List<String> leftovers(Path folder) throws IOException {
    List<String> lines = new ArrayList<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.sorted().toList()) {
        String name = String.valueOf(file.getFileName());
        if (name.matches("hs_err_pid\\d+\\.log|weft-child.*\\.out")) {
          lines.add("--- " + name);
          long most = name.endsWith(".log") ? CRASH_LINES : Long.MAX_VALUE;
          excerpt(file).stream().limit(most).forEach(lines::add);
        }
      }
    }
    return lines;
  }

  private static List<String> excerpt(Path file) throws IOException {
    long middle = Files.size(file) - HEAD_BYTES - TAIL_BYTES;
    if (middle <= 0) {
      return lines(Files.readAllBytes(file));
    }
    try (InputStream in = Files.newInputStream(file)) {
      List<String> lines = new ArrayList<>(lines(in.readNBytes(HEAD_BYTES)));
      lines.add("[" + middle + " bytes are left out]");
      in.skipNBytes(middle);
      lines.addAll(lines(in.readNBytes(TAIL_BYTES)));
      return lines;
    }
  }

  private static List<String> lines(byte[] text) {
    return new String(text, UTF_8).lines().toList();
  }
}
