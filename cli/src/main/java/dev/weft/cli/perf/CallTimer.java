package dev.weft.cli.perf;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.time.Duration;

/**
 * Warms a call up and times it. The number of iterations is decided from values that all ranks
 * share, so every rank makes the same calls.
 */
final class CallTimer {
  private static final double BATCH_SECONDS = 0.02;
  private static final double TIMED_SECONDS = 0.05;
  private static final double LONGEST_WARM_UP_SECONDS = 1;

  /** The other ranks wait meanwhile, so this stays below the shortest limit that -T can set. */
  private static final Duration LONGEST_JIT_WAIT = Duration.ofMillis(300);

  /** Enough for a method to pass C2's thresholds; slower calls spend their time in loops. */
  private static final long CALLS_FOR_C2 = 30_000;

  private static final double SECONDS_FOR_C2 = 0.1;
  private static final int QUIET_BATCHES = 2;
  private static final int LEAST_ITERATIONS = 20;
  private static final int MOST_ITERATIONS = 1_000_000;

  private final Group group;
  private final PerfPlan.Timing timing;

  CallTimer(Group group, PerfPlan.Timing timing) {
    this.group = group;
    this.timing = timing;
  }

  record Measurement(int iterations, double secondsPerCall) {}

  Measurement time(PreparedCall calls) {
    double secondsPerIteration = warmUp(calls);
    int iterations =
        timing.iterations() == PerfPlan.AUTOMATIC
            ? iterationsFor(TIMED_SECONDS, secondsPerIteration, LEAST_ITERATIONS)
            : timing.iterations();
    double mine = run(calls, iterations) / iterations / timing.callsPerIteration();
    double combined =
        switch (timing.average()) {
          case RANK_0 -> group.allReduce(group.rank() == 0 ? mine : 0.0, ReduceOp.SUM);
          case MEAN -> group.allReduce(mine, ReduceOp.AVG);
          case MIN -> group.allReduce(mine, ReduceOp.MIN);
          case MAX -> slowest(mine);
        };
    return new Measurement(iterations, combined);
  }

  /** Returns the seconds that an iteration took last, or infinity if none was run. */
  private double warmUp(PreparedCall calls) {
    int fixed = timing.warmUps();
    if (fixed != PerfPlan.AUTOMATIC) {
      return fixed == 0 ? Double.POSITIVE_INFINITY : slowest(run(calls, fixed)) / fixed;
    }
    double each = Double.POSITIVE_INFINITY;
    double spent = 0;
    long made = 0;
    int quiet = 0;
    while (spent < LONGEST_WARM_UP_SECONDS
        && (quiet < QUIET_BATCHES || (made < CALLS_FOR_C2 && spent < SECONDS_FOR_C2))) {
      int batch = iterationsFor(BATCH_SECONDS, each, 1);
      double seconds = slowest(run(calls, batch));
      each = seconds / batch;
      spent += seconds;
      made += batch;
      quiet = slowest(Jit.awaitIdle(LONGEST_JIT_WAIT) ? 1 : 0) > 0 ? 0 : quiet + 1;
    }
    return each;
  }

  private static int iterationsFor(double seconds, double secondsEach, int least) {
    return Math.clamp((long) (seconds / secondsEach), least, MOST_ITERATIONS);
  }

  private double run(PreparedCall calls, int iterations) {
    group.barrier();
    long untimed = 0;
    long start = System.nanoTime();
    for (int i = 0; i < iterations; i++) {
      untimed += iterate(calls);
    }
    return Math.max(1, System.nanoTime() - start - untimed) * 1e-9;
  }

  /** Returns the nanoseconds that do not count. */
  private long iterate(PreparedCall calls) {
    for (int i = 0; i < timing.callsPerIteration(); i++) {
      calls.call();
      if (timing.barriers() == PerfPlan.Barriers.AFTER_EACH_CALL) {
        group.barrier();
      }
    }
    if (timing.barriers() != PerfPlan.Barriers.UNTIMED) {
      return 0;
    }
    long start = System.nanoTime();
    group.barrier();
    return System.nanoTime() - start;
  }

  private double slowest(double mine) {
    return group.allReduce(mine, ReduceOp.MAX);
  }
}
