package dev.weft.internal.failure;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.failure.Ranks.assertBlames;
import static dev.weft.internal.failure.Ranks.blocked;
import static dev.weft.internal.failure.Ranks.fails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.CallMismatchException;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.Work;
import dev.weft.internal.control.TestJobs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What labels and timeouts do to failures. The conformance suite has the calls that succeed. */
class ViewsTest {
  private static final Duration SHORT = Duration.ofMillis(100);
  private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

  private static final Map<String, Consumer<Group>> CALLS =
      Map.of(
          "tiny", group -> group.allReduce(memory(8), F32, SUM),
          "large", group -> group.allReduce(memory(1 << 20), F32, SUM),
          "number", group -> group.allReduce(1L, SUM),
          "async", group -> group.barrierAsync().await(),
          "bucket", group -> group.allGather(List.of(memory(1)), List.of(memory(group.size()))),
          "bytes", group -> group.allGatherBytes(new byte[3]),
          "split", group -> group.split(0, 0),
          "recv", group -> group.recv(memory(8), 1),
          "recvAsync", group -> group.recvAsync(memory(8), 1).await());

  @TempDir Path traces;

  @ParameterizedTest
  @CsvSource({
    "shm, 2, tiny, loss, norm",
    "tcp, 2, number, Aa, BB",
    "shm, 3, large, loss, ''",
    "tcp, 3, async, '', loss",
    "shm, 3, bucket, weights, biases",
    "tcp, 4, bytes, größe, 损失",
    "shm, 3, split, rows, columns"
  })
  void differingLabelsAreShown(String transport, int size, String call, String usual, String odd) {
    try (Ranks ranks = new Ranks(size, traces, transport)) {
      for (WeftException failure : disagree(ranks, size, call, usual, odd)) {
        assertThat(failure)
            .isInstanceOf(CallMismatchException.class)
            .hasMessageContaining("same labels");
        for (String label : List.of(usual, odd)) {
          assertThat(failure.getMessage().contains("labelled \"" + label + "\""))
              .as(failure.getMessage())
              .isNotEqualTo(label.isEmpty());
        }
        if (size > 2) {
          assertThat(failure.culprits()).containsExactly(1);
        }
      }
    }
  }

  @Test
  void aLabelStaysTextAndCountsInFull() {
    String ends = "%s\n\u001b[2J" + "x".repeat(5000);
    try (Ranks ranks = new Ranks(2, traces, "shm")) {
      String message =
          disagree(ranks, 2, "tiny", ends + 1 + ends, ends + 2 + ends).getFirst().getMessage();
      assertThat(message)
          .contains("allReduce(2 x F32, SUM) labelled \"%s\\u000a\\u001b[2Jxxx", "x...x")
          .doesNotContain("\n", "\u001b")
          .hasSizeLessThan(2000);
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, false", "shm, true", "tcp, false", "tcp, true"})
  void aMessageShowsBothLabelsEvenIfItsSenderHasLeft(String transport, boolean leaves) {
    try (Ranks ranks = new Ranks(2, traces, transport)) {
      Work opening = ranks.get(0).labelled("first").recvAsync(memory(8), 1);
      ranks.get(1).labelled("first").send(memory(8), 0);
      opening.await();
      ranks.get(1).labelled("activations").send(memory(8), 0);
      // A socket holds more messages than a queue keeps signatures of; shared memory does not.
      for (int more = transport.equals("tcp") ? 70 : 1; more > 0; more--) {
        ranks.get(1).labelled("later").send(memory(8), 0);
      }
      if (leaves) {
        ranks.get(1).close();
      }
      WeftException failure = fails(() -> ranks.get(0).labelled("gradients").recv(memory(8), 1));
      assertBlames(failure, CallMismatchException.class, 0, 1);
      assertThat(failure)
          .hasMessageContainingAll(
              "sent a message labelled \"activations\"", "expected one labelled \"gradients\"");
      if (!leaves) {
        // Otherwise close() would report the messages that were still in the sender's kernel.
        assertBlames(fails(ranks.get(1)::barrier), CallMismatchException.class, 0, 1);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"'', 8, sent a message with no label", "x, 4, sent 4 bytes"})
  void aMessageTellsAMissingLabelFromAWrongLength(String label, int bytes, String words) {
    try (Ranks ranks = new Ranks(2, traces, "shm")) {
      Future<WeftException> failure = blocked(() -> ranks.get(0).labelled("x").recv(memory(8), 1));
      ranks.get(1).labelled(label).sendAsync(memory(bytes), 0);
      assertThat(result(failure))
          .isInstanceOf(CallMismatchException.class)
          .hasMessageContaining(words);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"tiny", "number", "async", "split", "recv", "recvAsync"})
  void aShorterTimeoutBlamesTheAbsentRank(String call) {
    try (Ranks ranks = new Ranks(2, traces, "shm")) {
      Group view =
          ranks.get(0).withTimeout(FOREVER).labelled("old").withTimeout(SHORT).labelled("step");
      WeftException failure = fails(() -> CALLS.get(call).accept(view));
      assertBlames(failure, WeftTimeoutException.class, 1);
      assertThat(failure)
          .hasMessageContainingAll("after 100ms", "labelled \"step\"", "withTimeout")
          .hasMessageNotContaining("WEFT_TIMEOUT");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void aLongerTimeoutHoldsForItsCallsAlone(String transport) {
    try (Ranks ranks = impatient(3, transport)) {
      Work first = ranks.get(0).withTimeout(FOREVER).barrierAsync();
      Work second = ranks.get(1).withTimeout(Duration.ofHours(1)).barrierAsync();
      Work message = ranks.get(0).withTimeout(FOREVER).recvAsync(memory(8), 2);
      assertThat(first.await(SHORT.multipliedBy(5))).isFalse();
      ranks.get(2).withTimeout(FOREVER).send(memory(8), 0);
      ranks.get(2).withTimeout(FOREVER).barrier();
      List.of(first, second, message).forEach(Work::await);

      Future<WeftException> patient = blocked(ranks.get(1).withTimeout(FOREVER)::barrier);
      WeftException failure = fails(ranks.get(0)::barrier);
      assertBlames(failure, WeftTimeoutException.class, 2);
      assertThat(failure).hasMessageContainingAll("after 100ms", "WEFT_TIMEOUT");
      assertBlames(result(patient), WeftTimeoutException.class, 2);
    }
  }

  @Test
  void aCallWithoutALimitSeesAPeerGo() {
    try (Ranks ranks = new Ranks(2, traces, "tcp")) {
      Future<WeftException> failure = blocked(ranks.get(0).withTimeout(FOREVER)::barrier);
      ranks.get(1).labelled("any view").close();
      assertBlames(result(failure), PeerLostException.class, 1);
      assertThatIllegalStateException().isThrownBy(ranks.get(1)::barrier);
    }
  }

  @Test
  void newGroupsKeepTheTimeoutButNotTheLabel() {
    try (Ranks ranks = impatient(2, "shm")) {
      List<Group> views =
          List.of(
              ranks.get(0).withTimeout(FOREVER).labelled("a"),
              ranks.get(1).withTimeout(FOREVER).labelled("a"));
      Future<Group> other = TestJobs.start(() -> Objects.requireNonNull(views.get(1).split(0, 0)));
      Group part = ranks.own(views.get(0).split(0, 0));
      Group otherPart = ranks.own(result(other));
      Work waiting = part.barrierAsync();
      assertThat(waiting.await(SHORT.multipliedBy(5))).isFalse();
      otherPart.labelled("").barrier();
      waiting.await();

      views.get(0).abort();
      assertBlames(fails(ranks.get(0)::barrier), GroupAbortedException.class, 0);
      List<Group> next = ranks.shrink(List.of(views.get(0), views.get(1).labelled("b")));
      waiting = next.get(0).barrierAsync();
      assertThat(waiting.await(SHORT.multipliedBy(5))).isFalse();
      next.get(1).barrier();
      waiting.await();
    }
  }

  private Ranks impatient(int size, String transport) {
    return new Ranks(
        size,
        traces,
        rank -> Map.of("WEFT_TRANSPORT", transport, "WEFT_TIMEOUT", "100ms"),
        Weft::init);
  }

  /** Rank 1 gives the odd label. */
  private static List<WeftException> disagree(
      Ranks ranks, int size, String call, String usual, String odd) {
    List<Future<WeftException>> failures =
        IntStream.range(0, size)
            .mapToObj(rank -> ranks.get(rank).labelled(rank == 1 ? odd : usual))
            .map(view -> TestJobs.start(() -> Ranks.failureOf(() -> CALLS.get(call).accept(view))))
            .toList();
    return failures.stream().map(TestJobs::result).toList();
  }

  private static MemorySegment memory(long bytes) {
    return Arena.ofAuto().allocate(bytes);
  }
}
