package dev.weft.internal.transport.verbs;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.emulated.EmulatedNetwork;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** No limit of the transport is shorter than {@code WEFT_LIVENESS}. */
final class PausedPeerTest {
  private static final int BYTES = 64 << 10;

  private final DeviceMatrix matrix = EmulatedNetwork.matrix(2, 1, false);
  private final EmulatedNetwork network = new EmulatedNetwork(true).wire(matrix);

  /** The ranks that see no completions. */
  private final Set<Integer> paused = ConcurrentHashMap.newKeySet();

  @Test
  void aRankThatLeavesStillAcknowledgesToAPausedSender() throws InterruptedException {
    List<VerbsTransport> ends =
        StubPeers.onEach(StubPeers.job(2, rank -> Map.of("WEFT_LIVENESS", "1m")), this::start);
    List<Link> near = new ArrayList<>();
    List<Link> far = new ArrayList<>();
    for (int lane = 0; lane < 2; lane++) {
      near.add(ends.get(0).open(new Lane(lane, 2), 1));
      far.add(ends.get(1).open(new Lane(lane, 2), 0));
      complete(
          new Send(far.getLast(), 0, heap(1), false), new Receive(near.getLast(), 0, heap(1), 0));
    }
    try (Arena arena = SharedArena.open()) {
      Send send = new Send(near.getFirst(), 1, arena.allocate(BYTES), true);
      Receive receive = new Receive(far.getFirst(), 1, arena.allocate(BYTES), 0);
      until(send::step);
      paused.add(0);
      until(far.getFirst()::arrived);
      receive.step();
      long before = network.bytesSent(0).getFirst();
      paused.add(1);
      paused.remove(0);
      until(() -> near.getFirst().drained() || network.bytesSent(0).getFirst() > before + BYTES);
      paused.add(0);
      // The receiver uses up its credits before it can say that the message has landed.
      for (Link link : far) {
        until(() -> link.send(2, 0, heap(0), 0, 0, false) == Link.NOT_BEGUN);
      }
      paused.remove(1);
      until(receive::step);
      far.forEach(Link::close);
      Future<Boolean> leaving =
          TestJobs.start(
              () -> {
                ends.get(1).close();
                return true;
              });
      Thread.sleep(Duration.ofSeconds(6));
      assertThat(leaving).isNotDone();
      paused.remove(0);
      until(near.getFirst()::drained);
      assertThat(TestJobs.result(leaving)).isTrue();
    } finally {
      near.forEach(Link::close);
      ends.forEach(VerbsTransport::close);
    }
  }

  private VerbsTransport start(StubPeers peers) {
    Interception pause =
        method -> (method.equals("poll") && paused.contains(peers.rank())) ? false : null;
    Fabric fabric = pause.around(Fabric.class, network.fabricOf(peers.rank()));
    return TestTransports.verbs(peers, fabric, matrix);
  }
}
