package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.control.Fuzz;
import dev.weft.internal.failure.RankStatus.Wait;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** Rank 0 has timed out in collective 5 of a group of ranks 0 to 2, waiting for rank 1. */
class TimeoutAnalysisTest {
  private static final long TIMEOUT = 10_000_000_000L;
  private static final CallSignature CALL = new CallSignature(5, 0);
  private static final RankStatus IDLE = new RankStatus(4, null, List.of(), List.of(), 0, null);

  private final Map<Integer, RankStatus> answers =
      new HashMap<>(Map.of(0, inCall(1, TIMEOUT), 1, inCall(2, TIMEOUT)));

  private static Wait call(int awaited, long age) {
    return new Wait(0, 5, "the call", age, List.of(awaited), List.of());
  }

  private static RankStatus inCall(int awaited, long age, LinkProgress... flows) {
    return new RankStatus(4, CALL, List.of(call(awaited, age)), List.of(flows), 0, null);
  }

  private static RankStatus elsewhere(int awaited, long age) {
    Wait wait = new Wait(9, 1, "a call of group 9", age, List.of(awaited), List.of());
    return new RankStatus(4, null, List.of(wait), List.of(), 0, null);
  }

  private TimeoutAnalysis diagnosis() {
    return new TimeoutAnalysis(
        0, List.of(0, 1, 2), call(1, TIMEOUT), answers, r -> "rank " + r, TIMEOUT, "WEFT_TIMEOUT");
  }

  private void assertVerdict(String phrase, Integer... culprits) {
    Failure verdict = diagnosis().verdict(rank -> false);
    assertThat(verdict.message()).contains(phrase);
    assertThat(verdict.culprits()).containsExactlyInAnyOrder(culprits);
  }

  @Test
  void aRankThatDoesNotAnswerIsBlamedAndNotItsNeighbour() {
    assertVerdict("rank 2 did not answer", 2);
  }

  @Test
  void waitsAreFollowedOutOfTheGroup() {
    answers.put(2, elsewhere(7, TIMEOUT));
    assertThat(diagnosis().unheard()).containsExactly(7);
    answers.put(7, IDLE);
    assertVerdict("rank 2 waits for it in a call of group 9", 7);
  }

  @Test
  void aRankThatIsBusyWithOtherCallsIsItselfLate() {
    answers.put(2, elsewhere(7, -1));
    assertThat(diagnosis().justCalled()).containsExactly(2);
    assertVerdict("rank 2 never made the call", 2);
  }

  @Test
  void aRankStoppedByAnotherFailurePassesTheBlameOn() {
    Failure death = new Failure(Failure.Kind.GONE, "rank 7 died", List.of(7));
    answers.put(2, new RankStatus(4, null, List.of(), List.of(), 0, death));
    assertVerdict("rank 7 died", 7);
  }

  @Test
  void aRankThatCameOrWokeAsTimeRanOutIsBlamed() {
    answers.put(2, inCall(0, 1_000));
    assertVerdict("too late", 2);
    answers.put(2, new RankStatus(4, CALL, List.of(call(0, TIMEOUT)), List.of(), TIMEOUT, null));
    assertVerdict("paused", 2);
  }

  @Test
  void aLostMessageNamesTheEndsOfItsLink() {
    answers.put(1, inCall(2, TIMEOUT, new LinkProgress(2, 3, 3, true)));
    answers.put(2, inCall(0, TIMEOUT, new LinkProgress(1, 4, 3, false)));
    assertVerdict("data from rank 2 does not reach rank 1", 1, 2);
    answers.put(2, new RankStatus(5, CALL, List.of(), List.of(), 0, null));
    assertVerdict("data from rank 2 does not reach rank 1", 1, 2);
  }

  @Test
  void aDeadlockAcrossGroupsBlamesTheOddOneOut() {
    answers.put(2, elsewhere(0, TIMEOUT));
    assertVerdict("wait for each other", 2);
    // A message between the others that is still under way changes nothing.
    answers.put(0, inCall(1, TIMEOUT, new LinkProgress(1, 0, 0, true)));
    answers.put(1, inCall(2, TIMEOUT, new LinkProgress(0, 1, 0, false)));
    assertVerdict("wait for each other", 2);
  }

  @Test
  void aRankThatWaitsBehindADeadlockOfMessagesIsNotBlamed() {
    for (int rank = 0; rank < 3; rank++) {
      int peer = rank == 1 ? 2 : 1;
      Wait wait = new Wait(0, 0, "message " + rank, TIMEOUT, List.of(peer), List.of());
      answers.put(rank, new RankStatus(4, null, List.of(wait), List.of(), 0, null));
    }
    Wait mine = answers.get(0).waits().getFirst();
    TimeoutAnalysis analysis =
        new TimeoutAnalysis(
            0, List.of(0, 1, 2), mine, answers, r -> "rank " + r, TIMEOUT, "WEFT_TIMEOUT");
    assertThat(analysis.verdict(rank -> false).culprits()).containsExactlyInAnyOrder(1, 2);
  }

  @Test
  void aMemberThatWaitsBehindADeadlockElsewhereIsNotBlamed() {
    answers.put(2, elsewhere(7, TIMEOUT));
    answers.put(7, elsewhere(8, TIMEOUT));
    answers.put(8, elsewhere(7, TIMEOUT));
    assertVerdict("wait for each other", 7, 8);
  }

  @Test
  void aMessageThatWasSentAndDoesNotArriveBlamesItsLink() {
    Wait receive = new Wait(0, 0, "a receive", TIMEOUT, List.of(1), List.of());
    List<LinkProgress> awaited = List.of(new LinkProgress(1, 0, 3, true));
    answers.put(
        2, new RankStatus(4, null, List.of(receive), List.of(), awaited, List.of(), 0, null));
    assertVerdict("wait for each other", 2);
    List<LinkProgress> sent = List.of(new LinkProgress(2, 4, 0, false));
    answers.put(
        1, new RankStatus(4, CALL, List.of(call(2, TIMEOUT)), List.of(), sent, List.of(), 0, null));
    assertVerdict("data from rank 1 does not reach rank 2", 1, 2);
  }

  @Test
  void callsThatDifferWithoutMeetingAreAMismatch() {
    answers.put(2, new RankStatus(4, new CallSignature(5, 8), List.of(), List.of(), 0, null));
    assertVerdict("disagree on collective 5", 2);
  }

  @Test
  void damagedNoticesGiveValuesInRangeOrACleanError() {
    Failure failure = new Failure(Failure.Kind.LATE, "late", List.of(1, 2));
    RankStatus status =
        new RankStatus(
            4, CALL, List.of(call(1, 2)), List.of(new LinkProgress(1, 2, 3, true)), 6, failure);
    fuzz(status, status.encode(new MessageEncoder()), in -> RankStatus.decode(in, 3));
    Departure departure =
        new Departure(Departure.Manner.EXITING, 1, 2, 3, List.of(CallLabel.of("loss")), failure);
    fuzz(departure, departure.encode(new MessageEncoder()), in -> Departure.decode(in, 3));
  }

  private static <T> void fuzz(
      T value, MessageEncoder encoded, Function<MessageDecoder, T> parser) {
    byte[] bytes = encoded.toBytes();
    assertThat(parser.apply(new MessageDecoder(bytes))).isEqualTo(value);
    Random random = new Random(4);
    int refused = 0;
    for (int i = 0; i < 5_000; i++) {
      try {
        assertThat(parser.apply(new MessageDecoder(Fuzz.damage(bytes, random)))).isNotNull();
      } catch (MessageDecoder.MalformedException e) {
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(1_000);
  }
}
