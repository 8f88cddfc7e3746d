package dev.weft.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.jit.WarmupTask;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class KernelTierTest {
  private final KernelTier tier =
      new KernelDispatcher(Reduction.of(DType.I32, ReduceOp.SUM)).twoInputs;

  private final CompletableFuture<Boolean> released = new CompletableFuture<>();

  /** Tasks run one at a time, so a request stays visible behind this one. */
  @BeforeEach
  void holdUpTheQueue() {
    new WarmupTask() {
      @Override
      protected boolean warmUp() {
        return released.join();
      }

      @Override
      protected void postpone() {}
    }.request();
  }

  @AfterEach
  void releaseTheQueue() {
    released.complete(true);
  }

  @Test
  void aLittleWorkAsksForNothing() throws InterruptedException {
    tier.expect(2, 64 << 10);
    tier.countWork(64 << 10);
    assertThat(wasRequested()).isFalse();
  }

  @Test
  void shortCallsAskOnceTheyAddUp() throws InterruptedException {
    for (int call = 1; call < 32_768; call++) {
      tier.expect(2, 4096);
      tier.countWork(4096);
    }
    assertThat(wasRequested()).isFalse();
    tier.countWork(4096);
    assertThat(wasRequested()).isTrue();
  }

  @Test
  void theFirstLongCallAsksWhenItsOwnShareIsDone() throws InterruptedException {
    for (int slice = 0; slice < 8; slice++) {
      assertThat(wasRequested()).isFalse();
      tier.expect(2, 64 << 20);
      tier.countWork(4 << 20);
    }
    assertThat(wasRequested()).isTrue();
  }

  private boolean wasRequested() throws InterruptedException {
    return !tier.await(0);
  }
}
