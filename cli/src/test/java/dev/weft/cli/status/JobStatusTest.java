package dev.weft.cli.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.status.Activity;
import dev.weft.internal.status.Activity.OpenGroup;
import dev.weft.internal.status.Activity.RunningCall;
import dev.weft.internal.status.RankSnapshot;
import dev.weft.internal.status.Reach;
import dev.weft.internal.status.Survey;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

/** Who is named, and how the table reads, for made-up surveys. */
class JobStatusTest {
  private static final long SECOND = 1_000_000_000;

  private static RunningCall collective(long sequence, long messages, int peer) {
    return new RunningCall(
        "0",
        true,
        sequence,
        "barrier() #" + sequence,
        90 * SECOND,
        messages,
        true,
        List.of(peer),
        0,
        List.of());
  }

  private static RunningCall receive(int peer, boolean awaited, Long... freeLanes) {
    return new RunningCall(
        "0",
        false,
        1,
        "recv(8 bytes) from rank " + peer,
        90 * SECOND,
        0,
        awaited,
        List.of(peer),
        1,
        List.of(freeLanes));
  }

  private static Activity activity(int size, long begun, RunningCall... calls) {
    BitSet members = new BitSet();
    members.set(0, size);
    return new Activity(
        List.of(new OpenGroup("0", members, begun, false)),
        List.of(calls),
        "",
        List.of(),
        List.of(),
        List.of());
  }

  /** A rank with no activity is stopped. */
  private static Survey survey(int size, long spanNanos, IntFunction<Activity> activities) {
    List<Survey.Answer> answers = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      Activity activity = activities.apply(rank);
      RankSnapshot snapshot =
          activity == null
              ? null
              : new RankSnapshot(
                  1,
                  rank,
                  new RankSnapshot.Totals(0, 0, 0, 0),
                  91 * SECOND,
                  "Load.next\u001b[2J (Load.java:8)",
                  activity);
      answers.add(
          new Survey.Answer(
              rank,
              "node" + rank / 8,
              "",
              activity == null ? Reach.MUTE : Reach.ANSWERED,
              "mute",
              snapshot));
    }
    return new Survey("abc", answers, spanNanos);
  }

  private static JobStatus still(int size, IntFunction<Activity> activities) {
    Survey survey = survey(size, SECOND, activities);
    return new JobStatus(survey, survey);
  }

  @Test
  void aLargeJobFitsOnAScreenAndNamesItsLateAndStoppedRanks() {
    JobStatus status =
        still(
            1024,
            rank ->
                rank == 700
                    ? null
                    : rank == 5
                        ? activity(1024, 8)
                        : activity(1024, 9, collective(9, 0, rank ^ 1)));
    assertThat(status.culprits()).containsExactly(5, 700);
    assertThat(String.join("\n", StatusTable.of(status, false)))
        .isEqualTo(
            """
            Job abc: 1024 ranks on 128 hosts
            Stopped or paused: rank 700 on node87.
            Late: rank 5 on node0, at Load.next\\u001b[2J (Load.java:8).
            Waiting: ranks 0-4, 6-699, 701-1023, for up to 1m30s.

            RANK                HOST       STATE    FOR    WAITS FOR  CALLS/S  BYTES/S  WAITING  CALL
            700                 node87     stopped  -      -          -        -        -        (mute)
            5                   node0      late     1m31s  -          0        0        0%       none, at Load.next\\u001b[2J (Load.java:8)
            0-4,6-699,701-1023  128 hosts  waiting  1m30s  5,700      0        0        100%     barrier() #9 in group 0
            A shared row has the longest time and the median rates. --all lists every rank.\
            """);
    assertThat(StatusTable.of(status, true)).hasSizeGreaterThan(1024);
  }

  @Test
  void aLongChainOfWaitsEndsAtOneRankAndStaysShort() {
    JobStatus status =
        still(
            1024,
            rank -> rank == 1023 ? activity(1024, 0) : activity(1024, 0, receive(rank + 1, true)));
    assertThat(status.culprits()).containsExactly(1023);
    assertThat(status.hasFault()).isFalse();
    assertThat(StatusTable.of(status, false))
        .hasSizeLessThan(20)
        .allMatch(line -> line.length() < 130);
  }

  @Test
  void ranksThatWaitForEachOtherAreAFaultAndNobodyIsLate() {
    JobStatus status =
        still(3, rank -> rank == 2 ? activity(3, 0) : activity(3, 0, receive(1 - rank, true)));
    assertThat(status.deadlocked()).containsExactly(0, 1);
    assertThat(status.late()).isEmpty();
    assertThat(status.hasFault()).isTrue();
  }

  @Test
  void aLongCallWhoseDataMovesIsRunning() {
    JobStatus status =
        new JobStatus(
            survey(2, SECOND, rank -> activity(2, 1, collective(1, 10, 1 - rank))),
            survey(2, SECOND, rank -> activity(2, 1, collective(1, 10 + rank, 1 - rank))));
    assertThat(status.lines().get(1).state()).isEqualTo(RankState.RUNNING);
    assertThat(status.culprits()).isEmpty();
    assertThat(status.hasFault()).isFalse();
  }

  @Test
  void aRankThatAnsweredBeforeTheCallBeganIsNotLate() {
    Survey slow =
        survey(
            2,
            100 * SECOND,
            rank -> rank == 0 ? activity(2, 9, collective(9, 0, 1)) : activity(2, 3));
    assertThat(new JobStatus(slow, slow).late()).isEmpty();
  }

  @Test
  void aReceiveThatNobodyAwaitsMakesNobodyLate() {
    assertThat(
            still(2, rank -> rank == 0 ? activity(2, 0, receive(1, false)) : activity(2, 0)).late())
        .isEmpty();
  }

  @Test
  void aCallOnAnotherThreadIsNoExcuse() {
    JobStatus status =
        still(
            2,
            rank ->
                rank == 0
                    ? activity(2, 1, collective(1, 0, 1))
                    : activity(2, 0, receive(0, true, 0L)));
    assertThat(status.late()).containsExactly(1);
    assertThat(status.deadlocked()).isEmpty();
  }
}
