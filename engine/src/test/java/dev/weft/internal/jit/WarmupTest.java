package dev.weft.internal.jit;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class WarmupTest {
  /** The shared one may hold a minute of work from earlier tests. */
  private final WarmupQueue queue = new WarmupQueue();

  private final CompletableFuture<Boolean> outcome = new CompletableFuture<>();
  private final AtomicInteger attempts = new AtomicInteger();
  private final WarmupTask task =
      new WarmupTask(queue) {
        @Override
        protected boolean warmUp() {
          attempts.incrementAndGet();
          return outcome.join();
        }

        @Override
        protected void postpone() {}
      };
  private final Warmup warmup = new Warmup(Duration.ofMillis(160), task);

  @AfterEach
  void endTheTask() {
    outcome.complete(true);
  }

  @Test
  void onlyALargeAllocationOfARankWithPeersAndACoreStartsATask() throws InterruptedException {
    warmup.afterAllocation(1 << 30, 1, false);
    warmup.afterAllocation(1 << 30, 2, true);
    warmup.afterAllocation(1 << 20, 2, false);
    warmup.beforeCall(task, 1 << 30, Long.MAX_VALUE);
    assertThat(task.await(0)).as("no task is queued").isTrue();
    warmup.afterAllocation(8 << 20, 2, false);
    assertThat(task.await(0)).as("no task is queued").isFalse();
  }

  @Test
  void joiningStartsATaskOnlyOnSpareCoresAndNeverWaits() throws InterruptedException {
    warmup.afterJoin(1, true);
    warmup.afterJoin(2, false);
    assertThat(task.await(0)).as("no task is queued").isTrue();
    warmup.afterJoin(2, true);
    assertThat(task.await(0)).as("no task is queued").isFalse();
    assertThat(task.worthWaiting).isTrue();
  }

  @Test
  void onlyALargeCallWaitsForATaskAndInVainOnlyOnce() {
    task.request();
    warmup.beforeCall(task, Warmup.WAITING_CALL_BYTES - 1, Long.MAX_VALUE);
    assertThat(task.worthWaiting).isTrue();
    warmup.beforeCall(task, Warmup.WAITING_CALL_BYTES, Long.MAX_VALUE);
    assertThat(task.worthWaiting).isFalse();
  }

  @Test
  void aRequestThatMeetsAFullHeapIsPostponed() throws InterruptedException {
    AtomicInteger postponed = new AtomicInteger();
    WarmupTask unlucky =
        new WarmupTask(queue) {
          private boolean heapIsFull = true;

          @Override
          protected boolean warmUp() {
            attempts.incrementAndGet();
            return true;
          }

          @Override
          protected void postpone() {
            postponed.incrementAndGet();
          }

          // The queue asks for this where it first allocates.
          @Override
          public int hashCode() {
            if (heapIsFull) {
              heapIsFull = false;
              throw new OutOfMemoryError("Java heap space");
            }
            return System.identityHashCode(this);
          }
        };
    unlucky.request();
    assertThat(postponed.get()).isEqualTo(1);
    unlucky.request();
    assertThat(unlucky.await(Long.MAX_VALUE)).isTrue();
    assertThat(attempts.get()).isEqualTo(1);
  }

  @Test
  void anInterruptedCallerKeepsItsFlag() {
    task.request();
    Thread.currentThread().interrupt();
    warmup.beforeCall(task, 1 << 20, Long.MAX_VALUE);
    assertThat(Thread.interrupted()).isTrue();
  }

  @Test
  void aTaskThatSucceededIsNotRepeated() throws InterruptedException {
    assertThat(attemptsOfTwoRequests(true)).isEqualTo(1);
  }

  @Test
  void aTaskThatFailedCanBeRequestedAgain() throws InterruptedException {
    assertThat(attemptsOfTwoRequests(false)).isEqualTo(2);
  }

  private int attemptsOfTwoRequests(boolean succeeds) throws InterruptedException {
    outcome.complete(succeeds);
    for (int request = 0; request < 2; request++) {
      task.request();
      task.await(Long.MAX_VALUE);
    }
    return attempts.get();
  }
}
