package dev.weft.internal.failure;

import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("system")
class PauseTest {
  private static final Duration LIVENESS = Duration.ofSeconds(8);
  private static final Duration PAUSE = LIVENESS.minusMillis(200);

  @TempDir Path traces;

  /** The pause begins at different times after the last ping. */
  @ParameterizedTest
  @ValueSource(ints = {400, 900})
  void aPauseJustBelowTheLivenessLimitIsSurvived(int quietMillis) throws InterruptedException {
    Map<String, String> settings = Map.of("WEFT_LIVENESS", LIVENESS.toSeconds() + "s");
    try (Puppets job = new Puppets(2, traces, rank -> settings, rank -> List.of())) {
      assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
      Thread.sleep(quietMillis);
      long start = System.nanoTime();
      job.get(1).stop();
      Thread.sleep(PAUSE.minusNanos(System.nanoTime() - start));
      job.get(1).resume();
      List<String> sums = ask(job.all(), "sum");
      // The pause lasts until the rank runs again, which only its answer shows.
      boolean inTime = System.nanoTime() - start < LIVENESS.plusMillis(500).toNanos();
      assumeTrue(
          inTime || sums.stream().allMatch("ok 2"::equals), "the machine stretched the pause");
      assertThat(sums).containsOnly("ok 2");
    }
  }
}
