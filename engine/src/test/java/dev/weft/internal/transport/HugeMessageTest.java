package dev.weft.internal.transport;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.tcp.TcpTransport;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class HugeMessageTest {
  private static final long BYTES = (2L << 30) + 4099;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLinkCarriesMoreThanTwoGibibytes(boolean shm) {
    List<Transport> ranks =
        StubPeers.onEach(
            StubPeers.job(2, rank -> Map.of()), shm ? TestTransports::shm : TcpTransport::start);
    Link near = ranks.get(0).open(new Lane(0, 2), 1);
    Link far = ranks.get(1).open(new Lane(0, 2), 0);
    try (Arena arena = SharedArena.open()) {
      MemorySegment source = arena.allocate(BYTES);
      MemorySegment target = arena.allocate(BYTES);
      for (long at = 0; at < BYTES; at += 64 << 20) {
        scramble(source.asSlice(at, 4099), at);
      }
      for (boolean zeroCopy : new boolean[] {false, true}) {
        complete(
            new Send(near, 1, source, zeroCopy), new Receive(far, 1, target.fill((byte) 1), 0));
        assertThat(target.mismatch(source)).isEqualTo(-1);
      }
    } finally {
      near.close();
      far.close();
      ranks.forEach(Transport::close);
    }
  }
}
