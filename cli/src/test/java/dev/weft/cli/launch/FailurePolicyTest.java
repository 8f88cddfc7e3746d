package dev.weft.cli.launch;

import static dev.weft.cli.launch.FailurePolicy.Decision.END_JOB;
import static dev.weft.cli.launch.FailurePolicy.Decision.GO_ON;
import static dev.weft.cli.launch.FailurePolicy.Decision.RESTART;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.rendezvous.JoinMark.Standing;
import dev.weft.internal.rendezvous.JoinMark.State;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class FailurePolicyTest {
  private static final Standing NONE = Standing.NONE;
  private static final Standing JOINED = new Standing(State.JOINED, 1, 4);

  /** In a group that has gone on without one of those four. */
  private static final Standing LEFT = new Standing(State.LEFT, 1, 3);

  private final List<String> said = new ArrayList<>();

  private FailurePolicy policy(int restarts, int failures) {
    return new FailurePolicy(
        new FailureLimits(restarts, failures, Duration.ZERO),
        said::add,
        () -> said.add("dismissed"));
  }

  @Test
  void restartsComeFirstAndToleratedFailuresAfterThem() {
    FailurePolicy policy = policy(2, 1);
    assertThat(policy.exited(0, "rank 0", 137, JOINED)).isEqualTo(RESTART);
    assertThat(policy.exited(0, "rank 0", 1, LEFT)).isEqualTo(RESTART);
    assertThat(policy.exited(1, "rank 1", 1, JOINED)).isEqualTo(GO_ON);
    assertThat(policy.exited(2, "rank 2", 1, JOINED)).isEqualTo(END_JOB);
    assertThat(said.get(1)).isEqualTo("rank 0 exited with status 1; restarting (2 of 2)");
    assertThat(said.getLast()).endsWith("--max-restarts allows no more; ending the job");
  }

  @Test
  void aReplacementThatComesTooLateIsDismissedAndIsNoFailure() {
    FailurePolicy policy = policy(1, 0);
    policy.exited(1, "rank 1", 137, JOINED);
    policy.exited(0, "rank 0", 0, LEFT);
    assertThat(said).endsWith("dismissed");
    assertThat(policy.exited(1, "rank 1", 137, NONE)).isEqualTo(GO_ON);
    assertThat(policy.hasFinished()).isTrue();
  }

  /** Rank 0 cannot save the model, say, after the last step. */
  @Test
  void aFailureAfterLeavingIsNotHiddenByARestartInEitherOrder() {
    FailurePolicy first = policy(5, 0);
    assertThat(first.exited(0, "rank 0", 1, LEFT)).isEqualTo(RESTART);
    assertThat(first.exited(0, "rank 0", 1, NONE)).isEqualTo(RESTART);
    first.exited(1, "rank 1", 0, LEFT);
    assertThat(first.exited(0, "rank 0", 137, NONE)).isEqualTo(END_JOB);
    assertThat(said.getLast()).contains("status 1, and no replacement joined");

    FailurePolicy last = policy(5, 0);
    last.exited(1, "rank 1", 0, LEFT);
    assertThat(last.exited(0, "rank 0", 1, LEFT)).isEqualTo(END_JOB);
  }

  /** Rank 0 is killed while it saves the model, say, before it has closed the job. */
  @Test
  void aDeathAfterTheLastStepIsNotHiddenByARestartInEitherOrder() {
    Standing beside = Standing.decode(new Standing(State.LEFT, 1, 4).encode());
    FailurePolicy first = policy(5, 0);
    assertThat(first.exited(0, "rank 0", 137, JOINED)).isEqualTo(RESTART);
    first.exited(1, "rank 1", 0, beside);
    assertThat(first.exited(0, "rank 0", 137, NONE)).isEqualTo(END_JOB);
    assertThat(said.getLast()).contains("SIGKILL", "may have left work undone");

    FailurePolicy last = policy(5, 0);
    last.exited(1, "rank 1", 0, beside);
    assertThat(last.exited(0, "rank 0", 137, JOINED)).isEqualTo(END_JOB);
  }

  @Test
  void aRankThatLeavesOnSigtermIsNoFailure() {
    FailurePolicy policy = policy(0, 0);
    assertThat(policy.exited(1, "rank 1", 143, LEFT)).isEqualTo(GO_ON);
    assertThat(policy.hasFinished()).isFalse();
    assertThat(policy.exited(2, "rank 2", 143, JOINED)).isEqualTo(END_JOB);
  }

  @Test
  void theRanksOfAProgramThatIsNotElasticAreNeverDismissed() {
    FailurePolicy policy = policy(1, 0);
    assertThat(policy.exited(1, "rank 1", 1, NONE)).isEqualTo(RESTART);
    policy.exited(0, "rank 0", 0, NONE);
    assertThat(said).doesNotContain("dismissed");
    assertThat(policy.exited(1, "rank 1", 1, NONE)).isEqualTo(END_JOB);
  }

  @Test
  void aLostHostCostsARestartForEachRank() {
    FailurePolicy policy = policy(3, 0);
    assertThat(policy.lost(List.of(2, 3), "b is lost")).isEqualTo(RESTART);
    assertThat(policy.lost(List.of(2, 3), "b is lost")).isEqualTo(END_JOB);
  }

  @Test
  void aHostWhoseLossIsSeenAfterTheEndIsNoFailureIfRestartsWouldHaveCoveredIt() {
    FailurePolicy policy = policy(2, 0);
    policy.exited(0, "rank 0", 0, LEFT);
    assertThat(policy.lost(List.of(2, 3), "b is lost")).isEqualTo(GO_ON);
    assertThat(policy.succeeded()).isTrue();
    assertThat(policy.lost(List.of(4), "c is lost")).isEqualTo(END_JOB);
  }

  @Test
  void onlyAnElasticJobSucceedsWithoutAHostThatDidNotComeBack() {
    for (Standing state : List.of(LEFT, NONE)) {
      FailurePolicy policy = policy(1, 0);
      policy.lost(List.of(1), "b is lost");
      policy.notReplaced(1, "b");
      policy.exited(0, "rank 0", 0, state);
      assertThat(policy.succeeded()).isEqualTo(state.equals(LEFT));
    }
  }
}
