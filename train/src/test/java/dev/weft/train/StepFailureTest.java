package dev.weft.train;

import static dev.weft.train.TestModels.add;
import static dev.weft.train.TestModels.model;
import static dev.weft.train.TestModels.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.CallMismatchException;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.testing.LocalRanks;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StepFailureTest {
  @ParameterizedTest
  @CsvSource({"aaa, NONE, 1", "abc, BF16, 1", "aabb, FP8, 1", "aabb, FP8, 2"})
  void aPeerThatLeavesInMidStepIsNamedAndTheOthersGoOn(
      String hosts, Compression compression, int lost) {
    CountDownLatch told = new CountDownLatch(hosts.length() - 1);
    TestModels.onHosts(hosts)
        .run(
            world -> {
              GradientBuckets gradients =
                  model(world, 9000, 9000).bucketBytes(1).compression(compression).build();
              gradients.finish();
              world.barrier();
              if (world.rank() == lost) {
                gradients.close();
                return;
              }
              var failure =
                  catchThrowableOfType(
                      WeftException.class,
                      () -> {
                        gradients.zero();
                        gradients.ready(1);
                        gradients.finish();
                      });
              // No rank may depend on another's close() to hear of the failure.
              told.countDown();
              told.await();
              assertThat(failure).isInstanceOf(PeerLostException.class);
              assertThat(failure.culprits()).containsExactly(lost);
              assertThatThrownBy(gradients::zero).isSameAs(failure);
              gradients.close();
              assertThat(gradients.gradient(0).scope().isAlive()).isFalse();
              try (Group survivors = world.shrink();
                  GradientBuckets again = model(survivors, 2).build()) {
                add(again.gradient(0), 2 * survivors.rank());
                again.finish();
                assertThat(values(again.gradient(0))).containsOnly(survivors.size() - 1);
              }
            });
  }

  @Test
  void aPeerThatNeverEndsItsStepIsNamed() {
    CountDownLatch built = new CountDownLatch(2);
    CountDownLatch told = new CountDownLatch(1);
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(impatientOnceSplit(world), 4).build()) {
                ElasticThreads.meet(built);
                if (world.rank() == 0) {
                  var failure =
                      catchThrowableOfType(WeftTimeoutException.class, () -> gradients.await(0));
                  told.countDown();
                  assertThat(failure.culprits()).containsExactly(1);
                }
                told.await();
              }
            });
  }

  /** Only the steps get the short timeout, so that a slow start cannot run into it. */
  private static Group impatientOnceSplit(Group world) {
    return (Group)
        Proxy.newProxyInstance(
            Group.class.getClassLoader(),
            new Class<?>[] {Group.class},
            (_, method, arguments) -> {
              Object result = method.invoke(world, arguments);
              return method.getName().equals("split")
                  ? ((Group) result).withTimeout(Duration.ofMillis(100))
                  : result;
            });
  }

  @Test
  void ranksThatEndAStepDifferentlyAreToldHow() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, 4).build()) {
                gradients.finish();
                assertThatThrownBy(
                        world.rank() == 0 ? gradients::allFinite : () -> gradients.clipNorm(1))
                    .isInstanceOf(CallMismatchException.class)
                    .hasMessageContainingAll("allFinite", "clipNorm");
              }
            });
  }

  @Test
  void closingInMidStepEndsTheBucketUnderWayAndTheThread() {
    Set<Thread> earlier = Thread.getAllStackTraces().keySet();
    CountDownLatch closed = new CountDownLatch(1);
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, 1 << 16).build()) {
                if (world.rank() == 0) {
                  gradients.ready(0);
                  gradients.close();
                  closed.countDown();
                } else {
                  closed.await();
                  var failure = catchThrowableOfType(WeftException.class, gradients::finish);
                  assertThat(failure.culprits()).containsExactly(0);
                }
              }
            });
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().equals("weft-gradients") && !earlier.contains(thread)) {
        assertThatCode(thread::join).doesNotThrowAnyException();
      }
    }
  }

  @Test
  void anInterruptEndsTheWaitOnEveryRank() {
    CountDownLatch interrupted = new CountDownLatch(1);
    List<Boolean> flags =
        LocalRanks.of(2)
            .call(
                world -> {
                  try (GradientBuckets gradients = model(world, 4).build()) {
                    world.barrier();
                    if (world.rank() == 0) {
                      Thread.currentThread().interrupt();
                    } else {
                      interrupted.await();
                    }
                    assertThatThrownBy(
                            () -> {
                              gradients.await(0);
                              // Rank 0's bucket may have arrived ahead of the news of its abort.
                              assertThat(world.rank()).isEqualTo(1);
                              gradients.finish();
                            })
                        .isInstanceOf(GroupAbortedException.class);
                    interrupted.countDown();
                    return Thread.interrupted();
                  }
                });
    assertThat(flags).containsExactly(true, false);
  }
}
