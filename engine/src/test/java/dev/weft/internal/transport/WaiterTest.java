package dev.weft.internal.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class WaiterTest {
  /**
   * Naps grow by a sixteenth each, so from 0.1 ms on at most 50 fit into 2 ms, however the thread
   * is scheduled. Thousands of yields would.
   */
  @Test
  void underAQuotaAWaitSoonPollsOnlyBetweenNaps() throws InterruptedException {
    Waiter waiter = new Waiter(() -> false, Duration.ofMillis(2));
    waiter.shareCore(true);
    waiter.saveCpuTime();
    for (int wait = 0; wait < 20; wait++) {
      long start = System.nanoTime();
      waiter.progressed();
      waiter.idle();
      Thread.sleep(Duration.ofNanos(100_000));
      int polls = pollsUntilTheTimeout(waiter);
      // A waiter takes a long stall for a pause of its process, and does not count that time.
      if (System.nanoTime() - start < Duration.ofMillis(200).toNanos()) {
        assertThat(polls).isLessThan(100);
      }
    }
  }

  private static int pollsUntilTheTimeout(Waiter waiter) {
    for (int polls = 0; ; polls++) {
      try {
        waiter.idle();
      } catch (Waiter.GaveUp timeout) {
        return polls;
      }
    }
  }
}
