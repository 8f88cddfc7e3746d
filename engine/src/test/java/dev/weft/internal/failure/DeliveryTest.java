package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static dev.weft.internal.failure.Ranks.assertBlames;
import static dev.weft.internal.failure.Ranks.fails;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.testing.EmulatedFabric;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A send that has returned is delivered, or its sender is told. Rank 1 sends to rank 0. */
final class DeliveryTest {
  /** The sender's kernel takes this much, and the receiver's does not until it is read. */
  static final int LARGE = 1 << 20;

  private final MemorySegment message = scramble(heap(LARGE), 1);

  @TempDir Path traces;

  @ParameterizedTest
  @CsvSource({"1, 0", "2, 0", "1, 1", "2, 1"})
  void aRankStaysInTheJobUntilALateReceiverHasItsData(String stripes, String encrypt) {
    try (Ranks ranks = overTcp(2, "WEFT_TCP_STRIPES", stripes, "WEFT_ENCRYPT", encrypt)) {
      sendLarge(ranks.only(0, 1));
      Future<Boolean> closing = closeInBackground(ranks.get(1));
      assertThatThrownBy(() -> closing.get(500, TimeUnit.MILLISECONDS))
          .isInstanceOf(TimeoutException.class);
      assertReceives(ranks.get(0), message);
      assertThat(result(closing)).isTrue();
    }
  }

  @Test
  void closingASubgroupDoesNotWait() {
    try (Ranks ranks = new Ranks(2, traces, "tcp")) {
      List<Group> pair = ranks.split(0, 0);
      sendLarge(pair);
      result(closeInBackground(pair.get(1)));
      assertReceives(pair.get(0), message);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp", "RC", "UC"})
  void dataThatHasArrivedNeedNotBeReceivedFirst(String transport) {
    try (Ranks ranks = over(transport)) {
      greet(ranks.only(0, 1));
      ranks.get(1).send(message.asSlice(0, 4000), 0);
      result(closeInBackground(ranks.get(1)));
      assertReceives(ranks.get(0), message.asSlice(0, 4000));
    }
  }

  @Test
  void encryptedDataThatHasArrivedNeedNotBeReceivedFirst() {
    try (Ranks ranks = overTcp(2, "WEFT_ENCRYPT", "1")) {
      greet(ranks.only(0, 1));
      ranks.get(1).send(message.asSlice(0, 4000), 0);
      result(closeInBackground(ranks.get(1)));
      assertReceives(ranks.get(0), message.asSlice(0, 4000));
    }
  }

  @Test
  void aReceiverThatComesTooLateIsNamedAlsoForAClosedSubgroup() {
    try (Ranks ranks = overTcp(2, "WEFT_TIMEOUT", "1s", "WEFT_LIVENESS", "60s")) {
      List<Group> pair =
          inParallel(
              2,
              rank ->
                  () -> ranks.own(ranks.get(rank).withTimeout(Duration.ofHours(1)).split(0, 0)));
      greet(pair);
      // Only this call has the job's short timeout, and it waits for no other thread.
      pair.get(1).withTimeout(Duration.ofSeconds(1)).send(message, 0);
      pair.get(1).close();
      WeftException failure = fails(ranks.get(1)::close);
      assertBlames(failure, WeftTimeoutException.class, 0);
      assertThat(failure).hasMessageContainingAll("may never reach rank 0", "WEFT_TIMEOUT");
    }
  }

  @Test
  void aReceiverThatLeavesWithoutTheDataIsNamed() {
    try (Ranks ranks = new Ranks(2, traces, "tcp")) {
      sendLarge(ranks.only(0, 1));
      Future<WeftException> closing = start(() -> Ranks.failureOf(ranks.get(1)::close));
      ranks.get(0).close();
      assertBlames(result(closing), PeerLostException.class, 0);
    }
  }

  @Test
  void aReceiverIsNotBlamedForTheFailureOfAThirdRank() {
    try (Ranks ranks = new Ranks(3, traces, "tcp")) {
      sendLarge(ranks.only(0, 1));
      ranks.get(2).abort();
      WeftException failure = fails(ranks.get(1)::close);
      assertBlames(failure, GroupAbortedException.class, 2);
      assertThat(failure).hasMessageContaining("may never reach rank 0");
    }
  }

  @Test
  void aProgramThatHasHeardOfTheFailureIsNotToldAgain() {
    try (Ranks ranks = new Ranks(3, traces, "tcp")) {
      List<Group> pair = ranks.split(0, 0, 1);
      sendLarge(pair);
      ranks.get(2).close();
      assertBlames(fails(ranks.get(1)::barrier), PeerLostException.class, 2);
      pair.get(0).close();
      pair.get(1).close();
      assertThat(result(closeInBackground(ranks.get(1)))).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void aSendToARankThatIsKnownToHaveLeftFails(String transport) {
    try (Ranks ranks = over(transport)) {
      greet(ranks.only(0, 1));
      List<Group> pair = ranks.split(0, 0);
      ranks.get(0).close();
      // Farewells arrive in order, so the second shows that the first is known.
      pair.get(0).close();
      fails(pair.get(1)::barrier);
      assertBlames(fails(() -> ranks.get(1).send(heap(8), 0)), PeerLostException.class, 0);
    }
  }

  @Test
  void aLastMessageThatUcLosesIsReportedToItsSender() {
    EmulatedFabric fabric = EmulatedFabric.mesh(2, EmulatedFabric.Profile.UC, 1);
    try (Ranks ranks = new Ranks(2, traces, rank -> Map.of(), fabric::join)) {
      greet(ranks.only(0, 1));
      // Chasers may be among the next frames, but most of them carry the message.
      fabric.dropMessage(1, 0, 3);
      WeftException failure =
          fails(
              () -> {
                try (Group sender = ranks.get(1)) {
                  sender.send(message.asSlice(0, 16_000), 0);
                }
              });
      assertBlames(failure, PeerLostException.class, 0, 1);
      assertThat(failure).hasMessageContaining("a message was lost");
    }
  }

  private Ranks over(String transport) {
    if (transport.equals("shm") || transport.equals("tcp")) {
      return new Ranks(2, traces, transport);
    }
    EmulatedFabric fabric = EmulatedFabric.mesh(2, EmulatedFabric.Profile.valueOf(transport), 1);
    return new Ranks(2, traces, rank -> Map.of(), fabric::join);
  }

  private Ranks overTcp(int size, String... settings) {
    Map<String, String> all = new HashMap<>(Map.of("WEFT_TRANSPORT", "tcp"));
    for (int i = 0; i < settings.length; i += 2) {
      all.put(settings[i], settings[i + 1]);
    }
    return new Ranks(size, traces, rank -> all, Weft::init);
  }

  /** Opens the link, which a send cannot do alone. */
  private static void greet(List<Group> groups) {
    inParallel(
        2,
        rank ->
            () -> {
              if (rank == 0) {
                groups.get(0).recv(heap(1), 1);
              } else {
                groups.get(1).send(heap(1), 0);
              }
              return true;
            });
  }

  private void sendLarge(List<Group> groups) {
    greet(groups);
    result(groups.get(1).sendAsync(message, 0).toCompletableFuture());
  }

  private static Future<Boolean> closeInBackground(Group group) {
    return start(
        () -> {
          group.close();
          return true;
        });
  }

  private static void assertReceives(Group group, MemorySegment expected) {
    MemorySegment target = heap(expected.byteSize());
    group.recv(target, 1);
    assertThat(target.mismatch(expected)).isEqualTo(-1);
  }
}
