package dev.weft.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import org.junit.jupiter.api.Test;

class PromotionTest {
  private final Promotion promotion = new Reducer(Reduction.of(DType.I32, ReduceOp.SUM)).twoInputs;

  @Test
  void aShortCallAsksForNothing() throws InterruptedException {
    promotion.expect(64 << 10, Long.MAX_VALUE);
    promotion.earn(64 << 10);
    assertThat(Warmer.await(promotion, 0)).as("the warmer has no such work").isTrue();
    assertThat(promotion.isGranted()).isFalse();
  }

  @Test
  void anInterruptedCallerKeepsItsFlag() {
    Thread.currentThread().interrupt();
    promotion.expect(1 << 20, Long.MAX_VALUE);
    assertThat(Thread.interrupted()).isTrue();
  }
}
