package dev.weft.cli.launch;

import static dev.weft.cli.launch.FailurePolicy.Decision.END_JOB;
import static dev.weft.cli.launch.FailurePolicy.Decision.GO_ON;
import static dev.weft.cli.launch.FailurePolicy.Decision.RESTART;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.rendezvous.GroupPosition;
import dev.weft.internal.rendezvous.JoinMark.Standing;
import dev.weft.internal.rendezvous.JoinMark.State;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class FailurePolicyTest {
  private static final Standing NONE = Standing.NONE;
  private static final Standing JOINED = standing(State.JOINED, 0, 1, 2, 3);

  /** In a group that has gone on without the others of those four. */
  private static final Standing LEFT = standing(State.LEFT, 0);

  private static final Standing LEFT_WITH_ALL = standing(State.LEFT, 0, 1, 2, 3);

  private final List<String> said = new ArrayList<>();

  /** As the launcher reads it from a file that held a longer one. */
  private static Standing standing(State state, Integer... ranks) {
    String text = new Standing(state, new GroupPosition(1, ranks.length), Set.of(ranks)).encode();
    return Standing.decode(text + "ff,");
  }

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
    assertThat(policy.succeeded()).isTrue();
  }

  /** Rank 0 cannot save the model, say, after the last step. */
  @Test
  void aFailureAfterLeavingIsNotHiddenByARestartInEitherOrder() {
    FailurePolicy first = policy(5, 0);
    assertThat(first.exited(0, "rank 0", 1, LEFT)).isEqualTo(RESTART);
    assertThat(first.exited(0, "rank 0", 1, NONE)).isEqualTo(RESTART);
    first.exited(1, "rank 1", 0, standing(State.LEFT, 1));
    first.exited(0, "rank 0", 137, NONE);
    assertThat(first.succeeded()).isFalse();
    assertThat(said.getLast()).contains("status 1; no replacement joined");

    FailurePolicy last = policy(5, 0);
    last.exited(1, "rank 1", 0, LEFT);
    assertThat(last.exited(0, "rank 0", 1, LEFT)).isEqualTo(END_JOB);
  }

  /** Rank 0 ends while it saves the model, say. The launcher may hear of that first, or last. */
  @Test
  void aLossAfterTheLastStepIsNotHiddenByARestartInEitherOrder() {
    List<Consumer<FailurePolicy>> losses =
        List.of(
            policy -> policy.exited(0, "rank 0", 137, JOINED),
            policy -> policy.exited(0, "rank 0", 143, LEFT_WITH_ALL),
            policy -> policy.lost(List.of(0), "rank 0 is cut off"));
    for (Consumer<FailurePolicy> loss : losses) {
      for (int allowed = 0; allowed < 2; allowed++) {
        FailurePolicy first = policy(5, allowed);
        loss.accept(first);
        first.exited(1, "rank 1", 0, LEFT_WITH_ALL);
        FailurePolicy last = policy(5, allowed);
        last.exited(1, "rank 1", 0, LEFT_WITH_ALL);
        loss.accept(last);
        for (FailurePolicy policy : List.of(first, last)) {
          assertThat(policy.succeeded()).isEqualTo(allowed == 1);
          assertThat(said.getLast()).startsWith("rank 0").endsWith("work may be left undone");
        }
      }
    }
  }

  @Test
  void aLostHostIsMadeGoodByReplacementsThatFinishOrByALaterGroup() {
    FailurePolicy policy = policy(2, 0);
    policy.lost(List.of(2, 3), "b is lost");
    policy.exited(1, "rank 1", 0, LEFT_WITH_ALL);
    policy.exited(2, "rank 2", 0, standing(State.LEFT, 0, 2));
    assertThat(policy.succeeded()).isTrue();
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
