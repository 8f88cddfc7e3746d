package dev.weft.bundle;

import dev.weft.bundle.StepResult.Status;
import dev.weft.cli.launch.Cores;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.text.Printable;
import dev.weft.internal.text.ShellWord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A bundle's {@code check}. */
@Command(
    name = "check",
    description =
        "Tests and times Weft on what this machine has, and writes one report. It contacts no other"
            + " host without --hosts or --tpu-slice.",
    footer =
        "Exit status: 0 all passed, 1 a step failed, 2 bad usage, 3 a test that applies has no"
            + " result.",
    sortOptions = false)
public final class CheckCommand implements Callable<Integer> {
  private static final int LEAST_SECONDS = 10;

  @Parameters(
      paramLabel = "STEP",
      description = "Run only these steps. A name such as gpu stands for all that start with gpu-.")
  private List<String> selected = new ArrayList<>();

  @Option(
      names = "--limit",
      paramLabel = "SECONDS",
      description = "End after this time at the latest (default: ${DEFAULT-VALUE}).")
  private int limit = 540;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "The report (default: weft-report-TIME.txt in the working folder).")
  private @Nullable Path output;

  @Option(
      names = "--hosts",
      paramLabel = "LIST",
      description =
          "Also test between these hosts, through ssh, as in a,b or me@a:4,me@b:4. Each needs the"
              + " bundle at the same path.")
  private @Nullable String hosts;

  @Option(
      names = "--tpu-slice",
      description =
          "Let libtpu reach the cloud's metadata server and the other hosts of its slice.")
  private boolean tpuSlice;

  @Option(names = "--list", description = "Show the steps for this machine, and run no test.")
  private boolean list;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  @SuppressWarnings("UnusedVariable") // Picocli reads it.
  private boolean help;

  private final BundleFiles files;
  private final Path scratch;
  private final List<String> typed;

  private CheckCommand(BundleFiles files, Path scratch, List<String> typed) {
    this.files = files;
    this.scratch = scratch;
    this.typed = typed;
  }

  /** Takes the bundle's folder, an empty folder, and the user's arguments. */
  public static void main(String[] args) {
    List<String> typed = List.of(args).subList(2, args.length);
    CheckCommand command =
        new CheckCommand(new BundleFiles(Path.of(args[0])), Path.of(args[1]), typed);
    System.exit(
        new CommandLine(command)
            .setExpandAtFiles(false)
            .setExecutionExceptionHandler(
                (error, _, _) -> {
                  boolean worded =
                      error instanceof IllegalArgumentException || error instanceof IOException;
                  String text = worded ? String.valueOf(error.getMessage()) : error.toString();
                  System.err.println("check: " + Printable.of(text));
                  return 2;
                })
            .execute(typed.toArray(String[]::new)));
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (limit < LEAST_SECONDS) {
      throw new IllegalArgumentException(
          "--limit is " + limit + "; give " + LEAST_SECONDS + " seconds or more");
    }
    StepRunner runner = new StepRunner(scratch, Duration.ofSeconds(limit));
    CompletableFuture<Void> finished = new CompletableFuture<>();
    Runnable onSignal =
        () -> {
          runner.stop();
          finished.join();
        };
    Runtime.getRuntime().addShutdownHook(new Thread(onSignal));
    try {
      return check(runner);
    } finally {
      finished.complete(null);
    }
  }

  private int check(StepRunner runner) throws IOException, InterruptedException {
    Instant start = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    Hardware hardware = Hardware.read(Path.of("/"), Cores.count());
    CheckReport report = new CheckReport(heading(start, hardware));
    StepEnvironment environment = new StepEnvironment(System.getenv());
    if (environment.get("XDG_CACHE_HOME").isEmpty()) {
      environment.set("XDG_CACHE_HOME", scratch.resolve("cache").toString());
    }
    System.out.println(hardware.describe());
    List<Step> steps =
        select(
            new MachineSurvey(files, environment, runner, report)
                .plan(hardware)
                .steps(hosts, tpuSlice));
    report.rows().forEach(System.out::println);
    if (list) {
      steps.forEach(step -> System.out.println(planned(step)));
      return report.exitStatus();
    }
    Path file =
        output != null
            ? output
            : Path.of("weft-report-" + start.toString().replaceAll("[-:]", "") + ".txt");
    // The file is true at every moment, in case this process is killed or the machine goes down.
    for (Step step : steps) {
      StepResult killed = StepResult.of(Status.UNTESTED, "the check was killed first");
      report.put(step, step.obstacle() != null ? step.obstacle() : killed);
    }
    // A pipe or a terminal would get every version.
    boolean replaceable =
        Files.isRegularFile(file) || Files.isDirectory(file) || !Files.exists(file);
    if (replaceable) {
      AtomicFiles.save(file, report.text());
    }
    for (Step step : steps) {
      StepResult result = runner.run(step);
      report.put(step, result);
      System.out.println(CheckReport.row(step, result));
      if (replaceable || step.equals(steps.getLast())) {
        AtomicFiles.save(file, report.text());
      }
    }
    System.out.println(report.conclusion() + ". The report is " + ShellWord.of(file));
    return report.exitStatus();
  }

  private List<Step> select(List<Step> steps) {
    for (String word : selected) {
      if (steps.stream().noneMatch(step -> step.isSelectedBy(word))) {
        String names = steps.stream().map(Step::name).collect(Collectors.joining(", "));
        throw new IllegalArgumentException("unknown step '" + word + "'; choose from " + names);
      }
    }
    return steps.stream()
        .filter(step -> selected.isEmpty() || selected.stream().anyMatch(step::isSelectedBy))
        .toList();
  }

  private static String planned(Step step) {
    return step.obstacle() != null
        ? CheckReport.row(step, step.obstacle())
        : CheckReport.row("to run", step.name(), "", step.title());
  }

  private List<String> heading(Instant start, Hardware hardware) throws IOException {
    String command =
        typed.stream().map(word -> " " + ShellWord.of(word)).collect(Collectors.joining());
    return List.of(
        Files.readString(files.home().resolve("VERSION")).strip(),
        "check" + command + ", at " + start + ", within " + limit + " s",
        "Linux " + System.getProperty("os.version") + " on " + System.getProperty("os.arch"),
        hardware.describe());
  }
}
