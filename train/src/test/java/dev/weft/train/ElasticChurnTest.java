package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.HostPair;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

class ElasticChurnTest {
  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path folder;

  @Test
  void aLeafIsNoSecondGroupButABranchIs() {
    ChurnHistory history = new ChurnHistory();
    assertThat(history.add(0, 1) && history.add(1, 2) && history.add(1, 3)).isTrue();
    assertThat(history.add(3, 4) && history.add(2, 5)).isFalse();
  }

  @Test
  @Tag("system")
  void aSampleOfChurnBreaksNoPromise() throws Exception {
    churn(1, 8);
  }

  /** {@code scripts/churn} runs it. */
  @Test
  @Tag("slow")
  @Timeout(value = 12, unit = TimeUnit.HOURS)
  void aLongRunBreaksNoPromise() throws Exception {
    churn(Long.getLong("churn.seed", 1), Integer.getInteger("churn.events", 200));
  }

  private void churn(long seed, int events) throws Exception {
    assumeTrue(HostPair.isPossible(), HostPair.NEEDS);
    System.out.println(ChurnRun.run(folder, seed, events));
  }
}
