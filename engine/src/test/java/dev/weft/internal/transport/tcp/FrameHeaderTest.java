package dev.weft.internal.transport.tcp;

import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.Test;

class FrameHeaderTest {
  private final SplittableRandom random = new SplittableRandom(1);
  private final SocketBuffer outbound = new SocketBuffer(2048);
  private final SocketBuffer inbound = new SocketBuffer(2048);
  private final MemorySegment pool = scramble(Arena.ofAuto().allocate(200_000), 1);

  /** A wire in memory that moves as many bytes in each call as it is told to. */
  private static final class Tape implements ByteStream {
    final byte[] bytes;
    final IntSupplier step;
    int written;
    int read;
    int calls;

    Tape(int capacity, IntSupplier step) {
      this.bytes = new byte[capacity];
      this.step = step;
    }

    @Override
    public int read(ByteBuffer buffer) {
      calls++;
      if (read == written) {
        throw new LinkException(0, "the end");
      }
      int count = Math.min(Math.min(buffer.remaining(), written - read), step.getAsInt());
      buffer.put(bytes, read, count);
      read += count;
      return count;
    }

    @Override
    public int write(ByteBuffer buffer) {
      calls++;
      int count = Math.min(buffer.remaining(), step.getAsInt());
      buffer.get(bytes, written, count);
      written += count;
      return count;
    }
  }

  @Test
  void aSmallMessageIsOneWriteAndOneRead() {
    Tape tape = new Tape(2000, () -> Integer.MAX_VALUE);
    FrameReader reader = new FrameReader(tape, inbound, 1, 0);
    write(tape, 1024);
    assertThat(read(reader, 1024).mismatch(pool.asSlice(0, 1024))).isEqualTo(-1);
    assertThat(tape.calls).isEqualTo(2);
  }

  @Test
  void messagesSurviveBeingCutAnywhere() {
    for (int round = 0; round < 100; round++) {
      int largestStep = 2 << random.nextInt(13);
      Tape tape = new Tape(1 << 20, () -> random.nextInt(largestStep));
      int[] lengths = random.ints(5, 0, largestStep < 64 ? 100 : 150_000).toArray();
      lengths[random.nextInt(5)] = 0;
      write(tape, lengths);
      FrameReader reader = new FrameReader(tape, inbound, 1, 0);
      for (int bytes : lengths) {
        assertThat(read(reader, bytes).mismatch(pool.asSlice(0, bytes))).isEqualTo(-1);
      }
    }
  }

  @Test
  void damagedStreamsEndInALinkExceptionAndNeverOverrunTheStagingBuffer() {
    int refusals = 0;
    for (int round = 0; round < 3000; round++) {
      Tape tape = new Tape(1000, () -> 1 + random.nextInt(200));
      write(tape, random.ints(4, 0, 100).toArray());
      for (int i = random.nextInt(4); i >= 0; i--) {
        tape.bytes[random.nextInt(tape.written)] = (byte) random.nextInt();
      }
      try {
        skipEverything(new FrameReader(tape, inbound, 1, 0));
      } catch (LinkException e) {
        refusals += e.getMessage().equals("the end") ? 0 : 1;
      }
    }
    assertThat(refusals).isBetween(300, 2700);
  }

  @Test
  void noiseIsRefusedAtItsFirstHeaderAndAgainAfterThat() {
    for (int round = 0; round < 200; round++) {
      Tape tape = new Tape(FrameHeader.BYTES, () -> Integer.MAX_VALUE);
      tape.write(scramble(heap(FrameHeader.BYTES), round).asByteBuffer());
      FrameReader reader = new FrameReader(tape, inbound, 1, 7);
      for (int attempt = 0; attempt < 2; attempt++) {
        assertThatThrownBy(reader::arrived).hasMessageContaining("rank 7 sent a malformed");
      }
    }
  }

  private void write(Tape tape, int... lengths) {
    FrameWriter writer = new FrameWriter(tape, outbound, 1);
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
        MemorySegment.copy(reader.lent(), reader.lentOffset(), target, done, lent);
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
          assertThat(reader.lentOffset()).isBetween(0L, reader.lent().byteSize() - lent);
          reader.consume(lent);
          left -= lent;
        }
        reader.finish();
      }
    }
  }
}
