package dev.weft.train;

import static dev.weft.train.TestModels.model;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Counts the garbage of every thread of the JVM, so that of the buckets' own thread too. */
@Tag("system")
class SteadyStepTest {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final int PARAMETERS = 32;
  private static final int STEPS = 2;
  private static final long PATIENCE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** Less than one object for each parameter, bucket or block would make on two ranks. */
  private static final long LIMIT = 2 * 16 * PARAMETERS;

  @ParameterizedTest
  @CsvSource({"NONE, false, shm", "NONE, true, tcp", "FP8, false, tcp", "BF16, true, shm"})
  void aStepMakesNoGarbageThatGrowsWithTheModel(
      Compression compression, boolean sharded, String transport) {
    long[] sizes = new long[PARAMETERS];
    Arrays.fill(sizes, 2500);
    LocalRanks.of(2)
        .with(config -> config.transport(transport))
        .run(
            world -> {
              var model = model(world, sizes).bucketBytes(1).compression(compression);
              ShardedOptimizer optimizer = sharded ? model.buildSharded() : null;
              try (GradientBuckets gradients = sharded ? optimizer.gradients() : model.build()) {
                // The first rounds run before the JIT has removed the JDK's short-lived objects.
                long bytes = Long.MAX_VALUE;
                // The count also jumps, either way, while a thread ends.
                long start = System.nanoTime();
                while ((bytes < 0 || bytes > LIMIT)
                    && world.allReduce(System.nanoTime() - start, ReduceOp.MAX) < PATIENCE_NANOS) {
                  bytes = bytesPerStep(world, gradients, optimizer);
                }
                assertThat(bytes).isBetween(0L, LIMIT);
              }
            });
  }

  private static long bytesPerStep(
      Group world, GradientBuckets gradients, ShardedOptimizer optimizer) {
    long before = THREADS.getTotalThreadAllocatedBytes();
    for (int step = 0; step < STEPS; step++) {
      gradients.zero();
      gradients.weigh(1 + world.rank());
      for (int p = PARAMETERS - 1; p >= 0; p--) {
        gradients.gradient(p).fill((byte) 60);
        gradients.ready(p);
      }
      gradients.await(PARAMETERS / 2);
      gradients.finish();
      if (gradients.allFinite()) {
        gradients.clipNorm(0.1);
      }
      if (optimizer != null) {
        optimizer.step(shard -> shard.weights().copyFrom(shard.gradients()));
      }
    }
    long bytes = THREADS.getTotalThreadAllocatedBytes() - before;
    return world.allReduce(bytes / STEPS, ReduceOp.MAX);
  }
}
