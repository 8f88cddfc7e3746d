package dev.weft.internal.failure;

import dev.weft.internal.failure.Trial.Breach;
import dev.weft.internal.failure.Trial.Outcome;
import dev.weft.internal.failure.Trial.Violation;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Runs seeded {@link Trial}s: {@code FAULTS FIRST_SEED JOBS_AT_ONCE KINDS FOLDER}. It skips the
 * seeds whose fault does not match the regular expression {@code KINDS}.
 */
final class Chaos {
  /** Only a hang takes this long. */
  private static final long TRIAL_SECONDS = 150;

  private final ChaosSummary summary = new ChaosSummary();
  private final Path folder;
  private final VictimPool victims;

  private Chaos(Path folder, VictimPool victims) {
    this.folder = folder;
    this.victims = victims;
  }

  public static void main(String[] args) throws Exception {
    int faults = Integer.parseInt(args[0]);
    if (Stream.of(Fault.values()).noneMatch(fault -> fault.name().matches(args[3]))) {
      System.err.println(args[3] + " matches none of " + List.of(Fault.values()));
      System.exit(2);
    }
    Path folder = Path.of(args[4]);
    Leaks finder = new Leaks();
    ChaosSummary summary;
    try (VictimPool victims = new VictimPool(folder);
        ExecutorService runners = Executors.newFixedThreadPool(Integer.parseInt(args[2]))) {
      Chaos chaos = new Chaos(folder, victims);
      summary = chaos.summary;
      List<Future<?>> trials = new ArrayList<>();
      LongStream.iterate(Long.parseLong(args[1]), seed -> seed + 1)
          .filter(seed -> Fault.of(seed).name().matches(args[3]))
          .limit(faults)
          .forEach(seed -> trials.add(runners.submit(() -> chaos.run(seed))));
      for (int done = 1; done <= faults; done++) {
        trials.get(done - 1).get();
        if (done % 100 == 0) {
          System.err.println(done + " of " + faults);
        }
      }
    }
    summary.print();
    if (summary.hasBreaches()) {
      System.exit(1);
    }
    List<String> leaks = finder.find();
    if (!leaks.isEmpty()) {
      System.err.println("FAILED: the run leaves " + leaks);
      System.exit(1);
    }
    System.out.println(
        "no hang, wrong result, second group, leak or innocent culprit in " + faults + " faults");
  }

  /** Returns whether the trial kept every promise. */
  private boolean run(long seed) throws IOException, InterruptedException {
    Fault fault = Fault.of(seed);
    Trial trial =
        fault.isPartition()
            ? new PartitionTrial(seed)
            : fault.isExhaustion() ? new ExhaustionTrial(seed, victims) : new DisruptionTrial(seed);
    Path traces = Files.createDirectory(folder.resolve("seed-" + seed));
    FutureTask<Outcome> outcome = new FutureTask<>(() -> trial.run(traces));
    // The ranks' threads and Weft's inherit the group, which tells them from other trials'.
    ThreadGroup threads = new ThreadGroup("seed-" + seed);
    long start = System.nanoTime();
    Thread.ofPlatform().group(threads).daemon().name("test-trial").start(outcome);
    try {
      summary.add(outcome.get(TRIAL_SECONDS, TimeUnit.SECONDS), System.nanoTime() - start);
      delete(traces);
      return true;
    } catch (TimeoutException e) {
      fail(trial, new Violation(Breach.HANG, stacks(threads) + trial.abandon()));
    } catch (ExecutionException e) {
      fail(trial, e.getCause());
    }
    return false;
  }

  private void fail(Trial trial, Throwable error) {
    Breach breach = Breach.WRONG_ERROR;
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      breach = cause instanceof Violation violation ? violation.breach : breach;
    }
    summary.add(trial.fault, breach);
    StringWriter trace = new StringWriter();
    error.printStackTrace(new PrintWriter(trace));
    System.err.printf(
        "FAILED: %s, seed %d: %s%nTo repeat it: scripts/chaos 1 %2$d%n%s%n",
        breach, trial.seed, trial, trace);
  }

  private static void delete(Path traces) throws IOException {
    try (Stream<Path> files = Files.walk(traces)) {
      for (Path file : files.toList().reversed()) {
        Files.delete(file);
      }
    }
  }

  private static String stacks(ThreadGroup threads) {
    StringBuilder text = new StringBuilder("\n");
    Thread.getAllStackTraces()
        .forEach(
            (thread, frames) -> {
              if (threads.equals(thread.getThreadGroup())) {
                text.append(thread.getName()).append('\n');
                Stream.of(frames).forEach(frame -> text.append("\tat " + frame + "\n"));
              }
            });
    return text.toString();
  }
}
