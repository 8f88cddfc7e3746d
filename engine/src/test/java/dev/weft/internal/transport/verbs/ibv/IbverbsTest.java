package dev.weft.internal.transport.verbs.ibv;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The choices of the libibverbs adapter that need no device. */
final class IbverbsTest {
  @Test
  void prefersTheGidThatReachesFarthest() {
    long linkLocal = 0xfe80L << 48;
    long ipv4 = 0xffff_c000_0201L;
    assertThat(
            List.of(
                IbverbsPort.score(linkLocal, 0, true),
                IbverbsPort.score(linkLocal, 5, false),
                IbverbsPort.score(0, ipv4, false),
                IbverbsPort.score(linkLocal, 5, true),
                IbverbsPort.score(0x2001_0db8L << 32, 5, true),
                IbverbsPort.score(0, ipv4, true)))
        .startsWith(0)
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 60, 61, 3600})
  void theRetriesOfRcOutlastTheLivenessLimit(long seconds) {
    Duration liveness = Duration.ofSeconds(seconds);
    Duration oneTry = Duration.ofNanos(4096L << Retries.timeoutFor(liveness));
    assertThat(oneTry.multipliedBy(Retries.MOST)).isGreaterThanOrEqualTo(liveness);
    assertThat(oneTry).isLessThan(liveness.dividedBy(3).plusSeconds(5));
  }
}
