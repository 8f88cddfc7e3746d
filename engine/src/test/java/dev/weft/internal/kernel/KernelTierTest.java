package dev.weft.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import org.junit.jupiter.api.Test;

class KernelTierTest {
  private final KernelTier tier =
      new KernelDispatcher(Reduction.of(DType.I32, ReduceOp.SUM)).twoInputs;

  @Test
  void aShortCallAsksForNothing() throws InterruptedException {
    tier.expect(64 << 10, Long.MAX_VALUE);
    tier.earn(64 << 10);
    assertThat(KernelWarmer.await(tier, 0)).as("the warmer has no such work").isTrue();
    assertThat(tier.isGranted()).isFalse();
  }

  @Test
  void anInterruptedCallerKeepsItsFlag() {
    Thread.currentThread().interrupt();
    tier.expect(1 << 20, Long.MAX_VALUE);
    assertThat(Thread.interrupted()).isTrue();
  }
}
