package dev.weft.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import org.junit.jupiter.api.Test;

class KernelTierTest {
  private final KernelTier tier =
      new KernelDispatcher(Reduction.of(DType.I32, ReduceOp.SUM)).twoInputs;

  @Test
  void aLittleWorkAsksForNothing() throws InterruptedException {
    tier.countWork(64 << 10);
    assertThat(tier.await(0)).as("no warm-up is queued").isTrue();
    assertThat(tier.isPromoted()).isFalse();
  }
}
