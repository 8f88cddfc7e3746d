package dev.weft.internal.failure;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.weft.internal.control.TestJobs;
import dev.weft.internal.failure.Trial.Outcome;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs seeded {@link Trial}s and reports on them: {@code FAULTS FIRST_SEED JOBS_AT_ONCE}. */
final class Chaos {
  /** The JVM opens a few descriptors of its own; a leak gives one per trial. */
  private static final int SPARE_DESCRIPTORS = 15;

  private final Queue<Outcome> outcomes = new ConcurrentLinkedQueue<>();
  private final AtomicInteger started = new AtomicInteger();
  private final AtomicInteger broken = new AtomicInteger();

  public static void main(String[] args) throws IOException, InterruptedException {
    int faults = Integer.parseInt(args[0]);
    long firstSeed = Long.parseLong(args[1]);
    long descriptors = descriptors();
    Chaos chaos = new Chaos();
    List<Thread> runners = new ArrayList<>();
    for (int i = 0; i < Integer.parseInt(args[2]); i++) {
      runners.add(Thread.ofPlatform().start(() -> chaos.runTrials(faults, firstSeed)));
    }
    for (Thread runner : runners) {
      runner.join();
    }
    chaos.report();
    if (chaos.outcomes.size() < faults) {
      System.exit(1);
    }
    TestJobs.await("Weft's threads end", () -> threads() == 0);
    TestJobs.await("shared memory is unmapped", () -> mappings() == 0);
    TestJobs.await("descriptors close", () -> descriptors() <= descriptors + SPARE_DESCRIPTORS);
    System.out.println("no hang, wrong result, second group or leak in " + faults + " faults");
  }

  private void runTrials(int faults, long firstSeed) {
    for (int next = started.getAndIncrement(); next < faults; next = started.getAndIncrement()) {
      Trial trial = new Trial(firstSeed + next);
      try {
        Path traces = Files.createTempDirectory("weft-chaos");
        outcomes.add(trial.run(traces));
        for (File dump : traces.toFile().listFiles()) {
          Files.delete(dump.toPath());
        }
        Files.delete(traces);
      } catch (IOException | RuntimeException | AssertionError e) {
        broken.incrementAndGet();
        System.err.println("FAILED: " + trial);
        e.printStackTrace();
      }
      if (next % 100 == 99) {
        System.err.println((next + 1) + " of " + faults);
      }
    }
  }

  private void report() {
    String row = "%-16s %6s %6s %9s %10s %8s%n";
    System.out.printf(
        Locale.ROOT, row, "fault", "count", "named", "recovered", "median ms", "max ms");
    for (Fault fault : Fault.values()) {
      List<Outcome> some = outcomes.stream().filter(outcome -> outcome.fault() == fault).toList();
      long[] millis =
          some.stream().mapToLong(o -> o.detectionNanos() / 1_000_000).sorted().toArray();
      if (millis.length > 0) {
        System.out.printf(
            Locale.ROOT,
            row,
            fault,
            some.size(),
            some.stream().filter(Outcome::named).count(),
            some.stream().filter(Outcome::recovered).count(),
            millis[millis.length / 2],
            millis[millis.length - 1]);
      }
    }
    Map<String, Long> byTransport =
        outcomes.stream().collect(groupingBy(Outcome::transport, TreeMap::new, counting()));
    System.out.println("faults by transport: " + byTransport);
    System.out.println(broken + " trials broke a promise");
  }

  private static long threads() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(name -> name.startsWith("weft-") && !name.contains("warm"))
        .count();
  }

  /** Jars are left out, because the JVM opens them as it needs them. */
  private static long descriptors() {
    long count = 0;
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      try {
        count += Files.readSymbolicLink(descriptor.toPath()).toString().endsWith(".jar") ? 0 : 1;
      } catch (IOException closedMeanwhile) {
        // It is no leak, then.
      }
    }
    return count;
  }

  private static long mappings() {
    try {
      return Files.readAllLines(Path.of("/proc/self/maps")).stream()
          .filter(line -> line.contains("memfd:weft"))
          .count();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
