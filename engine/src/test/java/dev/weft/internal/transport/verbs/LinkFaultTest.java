package dev.weft.internal.transport.verbs;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.scramble;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.emulated.EmulatedNetwork;
import dev.weft.internal.transport.emulated.FaultPlan;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Strikes each message and completion of a stream in turn. Every fault must break the link, with no
 * timeout and no wrong byte, and the next lane must work.
 */
final class LinkFaultTest {
  /** Equal chunks, which a lost one would shift, between small messages. */
  private static final int[] LENGTHS = {5000, 2 * BulkChannel.LARGEST_CHUNK, 0, 40_000};

  private static final String OPERATION =
      "(send|receive|RDMA write)( of data)? on emu\\w+ completed with status 9 ";

  private final Arena arena = SharedArena.open();
  private final MemorySegment source = scramble(arena.allocate(LENGTHS[1]), 1);
  private final MemorySegment target = arena.allocate(LENGTHS[1]);
  private EmulatedNetwork network = new EmulatedNetwork(true);
  private List<VerbsTransport> transports = List.of();
  private int lanes;

  @AfterEach
  void leavesNothingBehind() {
    transports.forEach(VerbsTransport::close);
    arena.close();
    assertThat(network.openObjects()).isZero();
    assertThat(network.violations()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"true, 1, 0", "true, 2, 1", "false, 1, 0", "false, 2, 1"})
  void lostMessages(boolean reliable, int cables, int from) {
    start(reliable, cables);
    for (int nth = 0; nth < (from == 0 ? 14 : 5); nth++) {
      int which = nth;
      strike(faults -> faults.dropMessage(from, 1 - from, which), "lost|length|retries");
    }
  }

  @ParameterizedTest
  @CsvSource({"true, 2, 0", "true, 1, 1", "false, 1, 0", "false, 3, 1"})
  void failedCompletions(boolean reliable, int cables, int rank) {
    start(reliable, cables);
    for (int nth = 0; nth < 20; nth++) {
      int which = nth;
      strike(faults -> faults.failCompletion(rank, which, 9), OPERATION + "|lost|length");
    }
  }

  private void start(boolean reliable, int cables) {
    DeviceMatrix matrix = EmulatedNetwork.matrix(2, cables, false);
    network = new EmulatedNetwork(reliable).wire(matrix);
    transports =
        StubPeers.onEach(
            StubPeers.job(2, rank -> Map.of()),
            peers -> TestTransports.verbs(peers, network.fabricOf(peers.rank()), matrix));
  }

  private void strike(Consumer<FaultPlan> fault, String reasons) {
    Lane lane = new Lane(lanes++, 2);
    Link near = transports.get(0).open(lane, 1);
    Link far = transports.get(1).open(lane, 0);
    complete(new Send(near, 0, source, true), new Receive(far, 0, target, 0));
    fault.accept(network.faults());
    LinkException failure = streamUntilBroken(near, far);
    assertThat(failure).hasMessageFindingMatch(reasons);
    assertThat(network.faults().pending()).isZero();
    // The other end hears of it too, so the next lane starts on new queue pairs at both.
    Link other = failure.peer() == 0 ? near : far;
    until(() -> isBroken(other));
    near.sever();
    far.sever();
  }

  private LinkException streamUntilBroken(Link near, Link far) {
    try {
      for (int stamp = 0; stamp < 1000; stamp++) {
        MemorySegment sent = source.asSlice(0, LENGTHS[stamp % LENGTHS.length]);
        MemorySegment place = target.asSlice(0, sent.byteSize()).fill((byte) 0);
        complete(new Send(near, stamp, sent, true), new Receive(far, stamp, place, 0));
        assertThat(place.mismatch(sent)).isEqualTo(-1);
      }
    } catch (LinkException e) {
      return e;
    }
    throw new AssertionError("the fault went unnoticed");
  }

  private boolean isBroken(Link link) {
    try {
      link.send(0, 0, source, 0, 0, false);
      return false;
    } catch (LinkException e) {
      return true;
    }
  }
}
