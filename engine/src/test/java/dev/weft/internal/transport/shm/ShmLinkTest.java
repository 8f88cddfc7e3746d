package dev.weft.internal.transport.shm;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkContract;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ShmLinkTest extends LinkContract {
  private static final int REFERENCE_BYTES = 100_000;

  @Override
  protected Transport start(ControlChannel control) {
    return TestTransports.shm(control);
  }

  @Test
  void severalReferencesAreReadInPlaceAndHoldUpDraining() {
    MemorySegment source = shared.allocate(4 << 20);
    for (int stamp = 0; stamp < 3; stamp++) {
      assertThat(new Send(near, stamp, source, true).step()).isTrue();
    }
    for (int stamp = 0; stamp < 3; stamp++) {
      assertThat(near.drained()).isFalse();
      // A copy made when it was sent would not show this.
      scramble(source, stamp);
      MemorySegment target = heap(source.byteSize());
      until(new Receive(far, stamp, target, Long.MAX_VALUE)::step);
      assertThat(target.mismatch(source)).isEqualTo(-1);
    }
    assertThat(near.drained()).isTrue();
  }

  @Test
  void aReferenceThatIsSeveredWhileBeingReadCannotBeFinished() {
    sendReferenceAndPeek(shared.allocate(REFERENCE_BYTES));
    near.sever();
    far.consume(REFERENCE_BYTES);
    assertThatThrownBy(far::finish).isInstanceOf(LinkException.class);
  }

  @Test
  void closingWithAReferenceOutstandingSpoilsIt() {
    sendReferenceAndPeek(shared.allocate(REFERENCE_BYTES));
    near.close();
    far.consume(REFERENCE_BYTES);
    assertThatThrownBy(far::finish).isInstanceOf(LinkException.class);
  }

  @Test
  void aReferenceThatWillNeverBeReadBreaksDraining() {
    assertThat(new Send(far, 1, shared.allocate(REFERENCE_BYTES), true).step()).isTrue();
    near.close();
    assertBreaks(far::drained);
  }

  @Test
  void anArenaClosedBeforeItsReferenceIsMappedBreaksTheReader() {
    try (Arena arena = SharedArena.open()) {
      assertThat(new Send(near, 1, arena.allocate(REFERENCE_BYTES), true).step()).isTrue();
    }
    // Likely to be given the same descriptor.
    shared.allocate(REFERENCE_BYTES);
    assertBreaks(new Receive(far, 1, heap(REFERENCE_BYTES), 0)::step);
  }

  @Test
  void aReaderThatOutstaysAClosedArenaGetsAnExceptionInsteadOfACrash() {
    try (Arena arena = SharedArena.open()) {
      sendReferenceAndPeek(arena.allocate(REFERENCE_BYTES));
    }
    MemorySegment view = far.peeked();
    until(() -> !view.scope().isAlive());
    assertThatThrownBy(() -> far.receive(heap(REFERENCE_BYTES), 0, REFERENCE_BYTES))
        .isInstanceOf(LinkException.class)
        .hasMessageContaining("rank 0 closed an arena");
  }

  @Test
  void aClosedSourceIsRefusedAndNothingIsSent() {
    MemorySegment source;
    try (Arena arena = SharedArena.open()) {
      source = arena.allocate(REFERENCE_BYTES);
    }
    assertThatThrownBy(new Send(near, 1, source, true)::step)
        .isInstanceOf(IllegalStateException.class);
    assertThat(far.arrived()).isFalse();
  }

  @Test
  void anEndThatNeverSentStillSaysThatItClosed() {
    near.close();
    assertBreaks(far::arrived);
    assertBreaks(new Send(far, 1, heap(8), false)::step);
  }

  @Test
  void aWindowReadsAndWritesThePeersBufferUntilItIsCutOff() {
    greet();
    Window owner = near.window();
    Window guest = far.window();
    shared.allocate(100);
    MemorySegment buffer = scramble(shared.allocate(4 * owner.pageBytes()), 1);
    MemorySegment view = guest.view(owner.handleOf(buffer));
    assertThat(view.address() % guest.pageBytes()).isZero();
    MemorySegment seen = view.asSlice(owner.offsetOf(buffer), buffer.byteSize());
    assertThat(seen.mismatch(buffer)).isEqualTo(-1);
    assertThat(scramble(seen, 2).mismatch(buffer)).isEqualTo(-1);
    guest.verify();

    near.sever();
    owner.cutOff(buffer);
    seen.fill((byte) 0);
    assertThat(buffer.mismatch(scramble(heap(buffer.byteSize()), 2))).isEqualTo(-1);
    assertThatThrownBy(guest::verify).isInstanceOf(LinkException.class);
  }

  @Test
  void otherMemoryHasNoHandle() {
    assertThat(near.window().handleOf(plain.allocate(REFERENCE_BYTES))).isEqualTo(Window.NONE);
    assertThat(near.window().handleOf(heap(REFERENCE_BYTES))).isEqualTo(Window.NONE);
  }

  @Test
  void ringsStayWithinTheBudgetOfARank() {
    // Two lanes, and a rank maps the rings of both directions.
    assertThat(4 * 7 * (ShmRingBuffer.PAYLOAD + ShmRingBuffer.areaBytesFor(8)))
        .isLessThan(8L << 20);
    assertThat(4 * 63 * (ShmRingBuffer.PAYLOAD + ShmRingBuffer.areaBytesFor(64)))
        .isLessThan(10L << 20);
  }

  @Test
  void theSmallestRingCarriesLargeMessages() {
    Link out = open(0, new Lane(1, 1024));
    Link in = open(1, new Lane(1, 1024));
    for (int bytes = 33; bytes < 200_000; bytes = bytes * 3 / 2) {
      MemorySegment source = scramble(heap(bytes), bytes);
      MemorySegment target = heap(bytes);
      complete(new Send(out, bytes, source, false), new Receive(in, bytes, target, 0));
      assertThat(target.mismatch(source)).isEqualTo(-1);
    }
  }

  private void sendReferenceAndPeek(MemorySegment source) {
    assertThat(new Send(near, 1, source, true).step()).isTrue();
    assertThat(far.arrived()).isTrue();
    assertThat(far.peek()).isEqualTo(source.byteSize());
  }
}
