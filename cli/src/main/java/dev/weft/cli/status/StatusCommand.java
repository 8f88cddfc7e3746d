package dev.weft.cli.status;

import dev.weft.Config;
import dev.weft.cli.console.Errors;
import dev.weft.cli.console.Warnings;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.json.Json;
import dev.weft.internal.recorder.dump.TraceFolder;
import dev.weft.internal.status.JobLocator;
import dev.weft.internal.status.ObservedJob;
import dev.weft.internal.status.Reach;
import dev.weft.internal.status.Survey;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.text.ShellWord;
import java.io.Console;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code weft status}. */
@Command(
    name = "status",
    description = "Show what each rank of a running job is doing, and who holds it up.",
    sortOptions = false,
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {
      "0:no fault, although a rank may be late",
      "1:a rank is lost, a group has failed, ranks wait for each other, or a dump is missing",
      "2:no job was found, the secret was refused, or bad usage"
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class StatusCommand implements Callable<Integer> {
  private static final String NAME = "weft status";
  private static final String CLEAR_SCREEN = "\u001b[H\u001b[J";
  private static final double LEAST_SECONDS = 0.1;
  private static final int MOST_SECONDS = 3600;

  @Spec CommandSpec spec;

  @Parameters(
      arity = "0..1",
      paramLabel = "ADDRESS",
      description =
          "HOST:PORT of any rank, or the job's WEFT_COORDINATOR (default: your jobs on this host).")
  @Nullable String address;

  @Option(names = "--job", paramLabel = "ID", description = "Only the job whose id begins so.")
  String job = "";

  @Option(
      names = {"-w", "--watch"},
      description = "Show the status again and again, until the job ends.")
  boolean watch;

  @Option(names = "--json", description = "Print JSON; with --watch, one line each time.")
  boolean json;

  @Option(names = "--all", description = "Give each rank a row, even in a large job.")
  boolean all;

  @Option(
      names = "--dump",
      paramLabel = "DIR",
      description = "Also fetch every rank's flight recorder dump into this folder.")
  @Nullable Path dumpFolder;

  @Option(
      names = "--interval",
      paramLabel = "SECONDS",
      description = "The time between two looks at the job (default: 1).")
  double interval = 1;

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      description = "How long a rank may take to respond (default: 3).")
  double wait = 3;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Duration gap = seconds("--interval", interval);
    Duration patience = seconds("--wait", wait);
    if (watch && dumpFolder != null) {
      throw new IllegalArgumentException("--dump fetches the dumps once; leave out --watch");
    }
    Warnings.ofVariables(spec.commandLine().getErr());
    try (JobLocator finder = new JobLocator(Config.builder().build(), patience)) {
      List<ObservedJob> jobs = find(finder);
      noteWrongToken(finder, jobs);
      boolean fault = show(jobs, gap);
      for (ObservedJob each : jobs) {
        fault |= dumpFolder != null && !fetchDumps(each, dumpFolder);
      }
      return fault ? Errors.FAULT : 0;
    }
  }

  private List<ObservedJob> find(JobLocator finder) throws IOException, InterruptedException {
    List<ObservedJob> found =
        address == null ? finder.onThisHost() : List.of(finder.at(address, "the address"));
    String coordinator = System.getenv().getOrDefault("WEFT_COORDINATOR", "").strip();
    if (found.isEmpty() && !coordinator.isEmpty()) {
      found = List.of(finder.at(coordinator, "WEFT_COORDINATOR"));
    }
    if (found.isEmpty()) {
      throw new IllegalArgumentException(
          "you have no running job of two or more ranks on this host; for a job elsewhere, or one"
              + " that is still forming, give its WEFT_COORDINATOR or a rank's HOST:PORT; for a job"
              + " of one rank, which opens no port, use weft trace dump");
    }
    String start = job.strip().toLowerCase(Locale.ROOT);
    List<ObservedJob> wanted = found.stream().filter(each -> each.id().startsWith(start)).toList();
    if (wanted.isEmpty()) {
      throw new IllegalArgumentException(
          "no job's id begins with \""
              + job
              + "\"; choose from "
              + String.join(", ", found.stream().map(ObservedJob::id).toList()));
    }
    return wanted;
  }

  /** Refusing would hide the jobs of weft run, which have secrets of their own. */
  private void noteWrongToken(JobLocator finder, List<ObservedJob> jobs) throws IOException {
    for (ObservedJob each : jobs) {
      if (finder.hasWrongTokenFor(each)) {
        Errors.say(
            spec.commandLine().getErr(),
            NAME,
            "WEFT_TOKEN is not the secret of job %s, which is shown because it is your own"
                .formatted(each.id()));
      }
    }
  }

  /** Returns whether a job had a fault when it was last seen running. */
  private boolean show(List<ObservedJob> jobs, Duration gap)
      throws IOException, InterruptedException {
    Map<ObservedJob, Survey> running = new LinkedHashMap<>();
    Set<ObservedJob> faulty = new HashSet<>();
    for (ObservedJob each : jobs) {
      running.put(each, each.survey());
    }
    for (boolean first = true; first || (watch && !running.isEmpty()); first = false) {
      Thread.sleep(gap);
      List<JobStatus> statuses = new ArrayList<>();
      for (ObservedJob each : List.copyOf(running.keySet())) {
        Survey before = Objects.requireNonNull(running.get(each));
        Survey now = first ? each.surveyAgain(before) : each.survey();
        requireNoRefusal(now);
        JobStatus status = new JobStatus(before, now);
        statuses.add(status);
        running.put(each, now);
        if (status.hasEnded()) {
          running.remove(each);
        } else if (status.hasFault()) {
          faulty.add(each);
        } else {
          faulty.remove(each);
        }
      }
      print(statuses, first);
    }
    return !faulty.isEmpty();
  }

  /** If every rank refuses, the trouble is with this command's settings and not with the job. */
  private static void requireNoRefusal(Survey survey) throws IOException {
    if (survey.ranks().stream().allMatch(answer -> answer.reach() == Reach.REFUSED)) {
      throw new IOException(
          "job " + survey.job() + " cannot be asked: " + survey.ranks().getFirst().reason());
    }
  }

  private void print(List<JobStatus> statuses, boolean first) {
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      out.println(
          watch ? Json.compact(StatusJson.of(statuses)) : Json.pretty(StatusJson.of(statuses)));
      return;
    }
    List<String> tables =
        statuses.stream().map(status -> String.join("\n", StatusTable.of(status, all))).toList();
    out.println(
        (watch && isTerminal() ? CLEAR_SCREEN : first ? "" : "\n") + String.join("\n\n", tables));
  }

  @SuppressWarnings("SystemConsoleNull") // It is null again from JDK 25 on.
  private static boolean isTerminal() {
    Console console = System.console();
    return console != null && console.isTerminal();
  }

  /** Returns whether every rank that may still run gave its dump. */
  private boolean fetchDumps(ObservedJob from, Path folder)
      throws IOException, InterruptedException {
    List<Survey.Answer> answers;
    try {
      new TraceFolder(folder, false).create();
      answers = from.fetchDumps(folder);
    } catch (IOException e) {
      throw AtomicFiles.cannotWrite(folder, e);
    }
    Map<String, List<Integer>> missing = new TreeMap<>();
    int fetched = 0;
    for (Survey.Answer answer : answers) {
      if (answer.reach() == Reach.ANSWERED) {
        fetched++;
      } else {
        missing.computeIfAbsent(answer.reason(), _ -> new ArrayList<>()).add(answer.rank());
      }
    }
    PrintWriter err = spec.commandLine().getErr();
    missing.forEach(
        (reason, ranks) ->
            Errors.say(err, NAME, "no dump from " + MessageFormats.ranks(ranks) + ": " + reason));
    if (fetched > 0) {
      Errors.say(
          err,
          NAME,
          "fetched the dumps of %s of %s ranks; run: weft trace analyze %s --job %s"
              .formatted(fetched, answers.size(), ShellWord.of(folder), from.id()));
    }
    return fetched > 0
        && answers.stream()
            .allMatch(each -> each.reach() == Reach.ANSWERED || each.reach() == Reach.CLOSED);
  }

  private static Duration seconds(String option, double value) {
    if (!(value >= LEAST_SECONDS && value <= MOST_SECONDS)) {
      throw new IllegalArgumentException(
          "%s is %s; give from %s to %s seconds"
              .formatted(option, value, LEAST_SECONDS, MOST_SECONDS));
    }
    return Duration.ofMillis(Math.round(1000 * value));
  }
}
