package dev.weft.internal.transport.tcp;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.LinkContract;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.Transport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class TcpLinkTest extends LinkContract {
  private static final int LARGE = 300_000;

  @Override
  protected Transport start(ControlChannel control) {
    return TcpTransport.start(control);
  }

  @Test
  void closingWithUnreadInputLosesNothingThatWasSent() {
    MemorySegment source = scramble(plain.allocate(12 << 20), 1);
    MemorySegment target = plain.allocate(source.byteSize());
    until(new Send(far, 1, heap(100), false)::step);
    Send send = new Send(near, 2, source, false);
    // The reader is slow, so much is still in the sender's kernel when it closes.
    Receive receive = new Receive(far, 2, target, 4096);
    until(() -> send.step() || receive.step());
    near.close();
    until(new Send(far, 3, heap(100), false)::step);
    until(receive::step);
    assertThat(target.mismatch(source)).isEqualTo(-1);
  }

  @Test
  void confinedArenasComeAndGoAtTheSameAddresses() {
    for (int round = 0; round < 40; round++) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment source = scramble(arena.allocate(LARGE), round);
        MemorySegment target = arena.allocate(LARGE);
        complete(new Send(near, round, source, true), new Receive(far, round, target, 0));
        assertThat(target.mismatch(source)).isEqualTo(-1);
      }
    }
  }

  @Test
  void anArenaClosedInTheMiddleOfAMessageIsAnException() {
    Send send;
    Receive receive;
    try (Arena arena = Arena.ofShared()) {
      send = new Send(near, 1, arena.allocate(24 << 20), true);
      receive = new Receive(far, 1, arena.allocate(24 << 20), 0);
      until(() -> send.step() || send.taken() > LARGE || receive.step());
      until(far::arrived);
      receive.step();
    }
    assertThatThrownBy(() -> until(send::step)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(() -> until(receive::step)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void aReadOnlyTargetIsNeverWritten() {
    MemorySegment target = plain.allocate(LARGE);
    Send send = new Send(near, 1, scramble(heap(LARGE), 1), false);
    assertThatThrownBy(() -> complete(send, new Receive(far, 1, target.asReadOnly(), 0)))
        .isInstanceOfAny(IllegalArgumentException.class, UnsupportedOperationException.class);
    assertThat(target.mismatch(heap(LARGE))).isEqualTo(-1);
  }

  @Test
  void anInterruptDoesNotCloseTheConnection() {
    greet();
    Thread.currentThread().interrupt();
    try {
      greet();
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }
}
