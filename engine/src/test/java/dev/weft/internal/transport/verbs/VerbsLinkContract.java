package dev.weft.internal.transport.verbs;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkContract;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.emulated.EmulatedNetwork;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The link contract on an emulated fabric, and what follows from sharing queue pairs. */
abstract class VerbsLinkContract extends LinkContract {
  private final DeviceMatrix matrix;
  private final EmulatedNetwork network;

  VerbsLinkContract(boolean reliable, int cables) {
    matrix = EmulatedNetwork.matrix(2, cables, false);
    network = new EmulatedNetwork(reliable).wire(matrix);
  }

  @Override
  protected Transport start(ControlChannel control) {
    return TestTransports.verbs(control, network.fabricOf(control.rank()), matrix);
  }

  @AfterEach
  @Override
  protected void closeEverything() {
    super.closeEverything();
    assertThat(network.violations()).isEmpty();
    assertThat(network.openObjects()).isZero();
  }

  @Test
  void usesEveryCableForALargeMessage() {
    MemorySegment source = shared.allocate(4 << 20);
    complete(new Send(near, 1, source, true), new Receive(far, 1, shared.allocate(4 << 20), 0));
    assertThat(network.bytesSent(0)).allMatch(bytes -> bytes >= 512 << 10);
  }

  @Test
  void severingOneLaneSparesItsTargetAndTheOtherLanes() {
    MemorySegment source = scramble(shared.allocate(12 << 20), 1);
    for (int severer = 0; severer < 2; severer++) {
      List<Link> doomed = List.of(open(0, lane(1 + severer)), open(1, lane(1 + severer)));
      MemorySegment abandoned = shared.allocate(source.byteSize());
      MemorySegment target = shared.allocate(source.byteSize());
      Send lostSend = new Send(doomed.get(0), 1, source, true);
      Receive lostReceive = new Receive(doomed.get(1), 1, abandoned, 0);
      Send send = new Send(near, 2, source, true);
      Receive receive = new Receive(far, 2, target, 0);
      untilArrival(send);
      until(
          () -> {
            lostSend.step();
            return doomed.get(1).arrived();
          });
      lostReceive.step();
      receive.step();
      doomed.get(severer).sever();
      doomed.get(1).sever();
      abandoned.fill((byte) 0);
      complete(send, receive);
      assertThat(target.mismatch(source)).isEqualTo(-1);
      assertThat(abandoned.mismatch(heap(abandoned.byteSize()))).isEqualTo(-1);
    }
  }

  @Test
  void unreadLanesThatExhaustThePoolBlockNoOtherAndPinLittleMore() {
    greet();
    long before = network.registeredBytes(0);
    MemorySegment source = scramble(plain.allocate(2 << 20), 2);
    List<Send> sends = new ArrayList<>();
    List<Link> readers = new ArrayList<>();
    for (int id = 1; id <= 16; id++) {
      Send send = new Send(open(0, lane(id)), id, source, false);
      readers.add(open(1, lane(id)));
      sends.add(send);
      until(() -> send.step() || send.taken() > 0);
    }
    MemorySegment target = plain.allocate(source.byteSize());
    for (int id = 16; id >= 1; id--) {
      complete(sends.get(id - 1), new Receive(readers.get(id - 1), id, target.fill((byte) 0), 0));
      assertThat(target.mismatch(source)).isEqualTo(-1);
    }
    int devices = network.bytesSent(0).size();
    assertThat(network.registeredBytes(0) - before).isLessThanOrEqualTo(devices * (1L << 20));
  }

  @Test
  void drainsWhatWasTakenWhileThePeerMakesNoCall() {
    MemorySegment source = scramble(heap(100_000), 3);
    until(new Send(near, 1, source, false)::step);
    until(near::drained);
    near.close();
    MemorySegment target = heap(100_000);
    until(new Receive(far, 1, target, 0)::step);
    assertThat(target.mismatch(source)).isEqualTo(-1);
  }

  private static Lane lane(long id) {
    return new Lane(id, 2);
  }
}
