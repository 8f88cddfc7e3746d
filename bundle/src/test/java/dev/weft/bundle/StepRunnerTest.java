package dev.weft.bundle;

import static dev.weft.bundle.StepResult.Status.FAILED;
import static dev.weft.bundle.StepResult.Status.PASSED;
import static dev.weft.bundle.StepResult.Status.SKIPPED;
import static dev.weft.bundle.StepResult.Status.UNTESTED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bundle.StepResult.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StepRunnerTest {
  private static final Duration AMPLE = Duration.ofHours(1);

  @TempDir Path scratch;

  @ParameterizedTest
  @CsvSource({
    "echo PASS a; echo DONE,                       PASSED,   0, ''",
    "echo PASS a; echo SKIP b: no GPU; echo DONE,  UNTESTED, 3, b: no GPU",
    "echo SKIP a; echo FAIL b: wrong; echo DONE,   FAILED,   1, b: wrong",
    "echo PASS a,                                  FAILED,   1, ended before",
    "echo DONE,                                    FAILED,   1, ended before",
    "echo PASS a; echo DONE; echo why >&2; exit 7, FAILED,   1, exit status 7: why"
  })
  void onlyCasesThatAllRanPass(String script, Status status, int exit, String note)
      throws Exception {
    Step step = step(true, script);
    StepResult result = new StepRunner(scratch, AMPLE).run(step);
    assertThat(result.status()).isEqualTo(status);
    CheckReport report = new CheckReport(List.of());
    report.put(step, result);
    assertThat(report.exitStatus()).isEqualTo(exit);
    assertThat(report.rows().getFirst()).startsWith(status.word).contains(note);
  }

  @Test
  void aMissingRankOrASkippedComparisonIsNoPass() {
    List<String> ranks = List.of("[1] rank 1 of 2 conforms", "[0] rank 0 of 2 conforms");
    assertThat(StepVerdicts.conformance(ranks).status()).isEqualTo(PASSED);
    assertThat(StepVerdicts.conformance(ranks.subList(1, 2)).status()).isEqualTo(FAILED);
    assertThat(StepVerdicts.comparison(List.of("  skipped: no worker", "Targets")).status())
        .isEqualTo(UNTESTED);
  }

  @Test
  void theLimitEndsAStepAndStartsNoOther() throws Exception {
    StepRunner runner = new StepRunner(scratch, Duration.ofMillis(5200));
    assertThat(runner.run(step(true, "sleep 3600")).status()).isEqualTo(UNTESTED);
    assertThat(runner.run(step(true, "exit 1")).status()).isEqualTo(UNTESTED);
    assertThat(runner.run(step(false, "exit 1")).status()).isEqualTo(SKIPPED);
  }

  @Test
  void aStopEndsEveryProcessAndKeepsAnEarlierFailure() throws Exception {
    Path pid = scratch.resolve("pid");
    String script = "echo FAIL a; sleep 3600 & echo $! >draft; mv draft '" + pid + "'; wait";
    StepRunner runner = new StepRunner(scratch, AMPLE);
    FutureTask<StepResult> result = new FutureTask<>(() -> runner.run(step(true, script)));
    Thread.ofPlatform().start(result);
    while (!Files.exists(pid)) {
      Thread.sleep(10);
    }
    ProcessHandle child = ProcessHandle.of(Long.parseLong(Files.readString(pid).strip())).get();
    runner.stop();
    assertThat(result.get().status()).isEqualTo(FAILED);
    // A process that nobody has waited for yet counts as alive, but has no command.
    while (child.info().command().isPresent()) {
      Thread.sleep(10);
    }
    assertThat(runner.run(step(false, "exit 1")).status()).isEqualTo(UNTESTED);
  }

  @Test
  void theReportHasBothEndsOfALongOutputAsText() throws Exception {
    Step step = step(true, "printf 'first\\033[2J\\n'; seq 100000; echo crash >hs_err_pid1.log");
    CheckReport report = new CheckReport(List.of());
    report.put(step, new StepRunner(scratch, AMPLE).run(step));
    assertThat(report.text())
        .containsSubsequence("first\\u001b[2J", "bytes are left out", "\n100000\n", "crash")
        .hasSizeLessThan(70_000);
  }

  private static Step step(boolean isTest, String script) {
    Map<String, String> path = Map.of("PATH", System.getenv("PATH"));
    return new Step("a", "", isTest, List.of("sh", "-c", script), path, StepVerdicts::cases, null);
  }
}
