package dev.weft.internal.net;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StripeAdviceTest {
  @ParameterizedTest
  @CsvSource({
    "0,      '',    1",
    "999,    cubic, 1",
    "999,    bbr,   1",
    "2000,   cubic, 4",
    "2000,   '',    4",
    "40000,  bbr,   2",
    "40000,  bbr2,  2",
    "150000, bbr,   4",
  })
  void onlyALongPathGetsSeveral(int roundTripMicros, String congestionControl, int stripes) {
    assertThat(StripeAdvice.of(roundTripMicros, congestionControl)).isEqualTo(stripes);
  }
}
