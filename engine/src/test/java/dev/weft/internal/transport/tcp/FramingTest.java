package dev.weft.internal.transport.tcp;

import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.net.ByteStream;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.MemoryStream;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class FramingTest {
  private final SplittableRandom random = new SplittableRandom(1);
  private final SocketBuffer outbound = new SocketBuffer(2048);
  private final SocketBuffer inbound = new SocketBuffer(2048);
  private final MemorySegment pool = scramble(Arena.ofAuto().allocate(200_000), 1);

  private static StripedStream over(ByteStream connection) {
    StripedStream stream =
        new StripedStream(
            0, 1, stripe -> CompletableFuture.completedFuture(new DataConnection(connection, 1)));
    stream.open();
    return stream;
  }

  @Test
  void aMessageIsNotWhollyTakenWhileTheStreamHoldsBytesBack() {
    for (int bytes : new int[] {0, 100}) {
      MemoryStream stream = new MemoryStream(1000, () -> Integer.MAX_VALUE);
      FrameWriter writer = new FrameWriter(over(stream), outbound);
      stream.holdsBack = true;
      assertThat(writer.send(1, 1, pool, 0, bytes)).isLessThan(bytes);
      stream.holdsBack = false;
      assertThat(writer.send(1, 1, pool, 0, bytes)).isEqualTo(bytes);
      assertThat(stream.written).isEqualTo(FrameHeader.BYTES + bytes);
    }
  }

  @Test
  void aSmallMessageIsOneWriteAndOneRead() {
    MemoryStream stream = new MemoryStream(2000, () -> Integer.MAX_VALUE);
    FrameReader reader = new FrameReader(over(stream), inbound, 0);
    write(stream, 1024);
    assertThat(read(reader, 1024).mismatch(pool.asSlice(0, 1024))).isEqualTo(-1);
    assertThat(stream.calls).isEqualTo(2);
  }

  @Test
  void messagesSurviveBeingCutAnywhere() {
    for (int round = 0; round < 100; round++) {
      int largestStep = 2 << random.nextInt(13);
      MemoryStream stream = new MemoryStream(1 << 20, () -> random.nextInt(largestStep));
      int[] lengths = random.ints(5, 0, largestStep < 64 ? 100 : 150_000).toArray();
      lengths[random.nextInt(5)] = 0;
      write(stream, lengths);
      FrameReader reader = new FrameReader(over(stream), inbound, 0);
      for (int bytes : lengths) {
        assertThat(read(reader, bytes).mismatch(pool.asSlice(0, bytes))).isEqualTo(-1);
      }
    }
  }

  @Test
  void damagedStreamsEndInALinkExceptionAndNeverOverrunTheStagingBuffer() {
    int refusals = 0;
    for (int round = 0; round < 3000; round++) {
      MemoryStream stream = new MemoryStream(1000, () -> 1 + random.nextInt(200));
      write(stream, random.ints(4, 0, 100).toArray());
      for (int i = random.nextInt(4); i >= 0; i--) {
        stream.bytes[random.nextInt(stream.written)] = (byte) random.nextInt();
      }
      try {
        skipEverything(new FrameReader(over(stream), inbound, 0));
      } catch (LinkException e) {
        refusals += e.getMessage().contains("closed its TCP connection") ? 0 : 1;
      }
    }
    assertThat(refusals).isBetween(300, 2700);
  }

  @Test
  void noiseIsRefusedAtItsFirstHeaderAndAgainAfterThat() {
    for (int round = 0; round < 200; round++) {
      MemoryStream stream = new MemoryStream(FrameHeader.BYTES, () -> Integer.MAX_VALUE);
      stream.write(scramble(heap(FrameHeader.BYTES), round).asByteBuffer());
      FrameReader reader = new FrameReader(over(stream), inbound, 7);
      for (int attempt = 0; attempt < 2; attempt++) {
        assertThatThrownBy(reader::arrived).hasMessageContaining("rank 7 sent a malformed");
      }
    }
  }

  private void write(MemoryStream stream, int... lengths) {
    FrameWriter writer = new FrameWriter(over(stream), outbound);
    for (int bytes : lengths) {
      MemorySegment source =
          random.nextBoolean() ? pool : heap(bytes + 1L).copyFrom(pool.asSlice(0, bytes + 1L));
      while (writer.send(bytes, -bytes, source, 0, bytes) != bytes) {
        Thread.onSpinWait();
      }
    }
  }

  private MemorySegment read(FrameReader reader, int bytes) {
    while (!reader.arrived()) {
      Thread.onSpinWait();
    }
    assertThat(new long[] {reader.stamp(), reader.extent(), reader.length()})
        .containsExactly(bytes, -bytes, bytes);
    MemorySegment target = random.nextBoolean() ? heap(bytes) : Arena.ofAuto().allocate(bytes);
    boolean borrow = random.nextBoolean();
    for (long done = 0; done < bytes; ) {
      if (borrow) {
        long lent = reader.peek();
        assertThat(lent % 8 == 0 || done + lent == bytes).isTrue();
        MemorySegment.copy(reader.peeked(), reader.peekedOffset(), target, done, lent);
        reader.consume(lent);
        done += lent;
      } else {
        done += reader.receive(target, done, bytes - done);
      }
    }
    reader.finish();
    return target;
  }

  private static void skipEverything(FrameReader reader) {
    while (true) {
      if (reader.arrived()) {
        assertThat(reader.length()).isNotNegative();
        for (long left = reader.length(); left > 0; ) {
          long lent = reader.peek();
          assertThat(reader.peekedOffset()).isBetween(0L, reader.peeked().byteSize() - lent);
          reader.consume(lent);
          left -= lent;
        }
        reader.finish();
      }
    }
  }
}
