package dev.weft.jmh.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Runs the rounds of a comparison. Started by scripts/compare, which finds and builds the peers.
 */
public final class Compare {
  /** The sweep is long, and has no peer to be interleaved with. */
  private static final int SWEEP_ROUNDS = 3;

  private Compare() {}

  /** Takes the checkout, the folder of the compiled workers, and the user's arguments. */
  public static void main(String[] args) throws InterruptedException {
    List<String> typed = List.of(args).subList(2, args.length);
    if (typed.contains("--help") || typed.contains("-h")) {
      System.out.print(Options.USAGE);
      return;
    }
    try {
      Path root = Path.of(args[0]);
      Options options = new Options(typed, root.resolve("target/compare"));
      System.exit(compare(options, new Runner(root, Path.of(args[1]), options.millis)) ? 0 : 1);
    } catch (IllegalArgumentException | IOException e) {
      System.err.println("compare: " + (e instanceof IOException ? e : e.getMessage()));
      System.exit(2);
    }
  }

  private static boolean compare(Options options, Runner runner)
      throws IOException, InterruptedException {
    List<Case> cases = options.selectedCases();
    Files.createDirectories(options.out);
    Map<Setup, Set<Task>> work = new LinkedHashMap<>();
    for (Case each : cases) {
      each.work()
          .forEach(
              (setup, tasks) ->
                  work.computeIfAbsent(setup, s -> new LinkedHashSet<>()).addAll(tasks));
    }
    Samples samples = new Samples();
    List<Setup> order = new ArrayList<>(work.keySet());
    List<String> failures = new ArrayList<>();
    for (int round = 1; round <= options.rounds; round++) {
      for (Setup setup : order) {
        if (setup.mode() == Setup.Mode.SWEEP && round > SWEEP_ROUNDS) {
          continue;
        }
        System.err.print("round " + round + " of " + options.rounds + ": " + setup.describe());
        long start = System.nanoTime();
        try {
          for (Collection<Task> job : jobs(setup, work.getOrDefault(setup, Set.of()))) {
            runner.run(setup, job, samples);
          }
          System.err.println(" (" + Case.number((System.nanoTime() - start) / 1e9) + " s)");
        } catch (IllegalStateException e) {
          System.err.println(" FAILED: " + e.getMessage());
          failures.add(setup.describe() + ", round " + round);
        }
      }
      // So that nobody always runs in the wake of the same job.
      Collections.reverse(order);
    }
    ComparisonReport report =
        new ComparisonReport(cases, samples, options.rounds, runner.versions(), failures);
    System.out.print(report.text());
    Files.writeString(options.out.resolve("compare.json"), report.json());
    Files.writeString(options.out.resolve("compare.svg"), Chart.of(cases, samples));
    System.err.println("compare: wrote compare.json and compare.svg in " + options.out);
    return failures.isEmpty();
  }

  /** Only one task can be a job's first. */
  private static List<Set<Task>> jobs(Setup setup, Set<Task> tasks) {
    return setup.mode() == Setup.Mode.FIRST_CALLS
        ? tasks.stream().map(Set::of).toList()
        : List.of(tasks);
  }
}
