package dev.weft.internal.transport.shm;

import static dev.weft.internal.transport.Traffic.heap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class RingFuzzTest {
  private static final int AREA = 4096;
  private static final int MESSAGES = 6;
  private static final long[] AWKWARD = {0, -1, 33, AREA + 1, Long.MAX_VALUE, Long.MIN_VALUE};

  @Test
  void damagedSlotsAreRefusedOrStayWithinTheMemoryThatWasMapped() {
    SplittableRandom random = new SplittableRandom(1);
    MemorySegment pool = heap(AREA);
    int refusals = 0;
    for (int round = 0; round < 5000; round++) {
      try (Arena arena = Arena.ofConfined()) {
        ShmRingBuffer ring =
            new ShmRingBuffer(arena.allocate(ShmRingBuffer.PAYLOAD + AREA, 64).address(), AREA);
        RingWriter writer = new RingWriter(ring, 1);
        for (int i = 0; i < MESSAGES; i += 3) {
          writer.send(i, 0, pool, 0, random.nextInt(33));
          writer.send(i, 0, pool, 0, 33 + random.nextInt(1200));
          writer.sendReference(i, 0, 1, random.nextInt(100), 1 + random.nextInt(1000));
        }
        for (int i = 0; i < 4; i++) {
          long word = ShmRingBuffer.slot(random.nextInt(MESSAGES)) + 8L * random.nextInt(6);
          long flipped = ring.load(word) ^ (1L << random.nextInt(1 << random.nextInt(7)));
          ring.store(
              word, random.nextBoolean() ? flipped : AWKWARD[random.nextInt(AWKWARD.length)]);
        }
        readAll(new RingReader(ring, 0, handle -> pool));
      } catch (LinkException refused) {
        assertThat(refused).hasMessageContaining("rank 0");
        refusals++;
      }
    }
    assertThat(refusals).isBetween(500, 4500);
  }

  @Test
  void aCounterThatRunsAheadOfTheWriterIsRefused() {
    try (Arena arena = Arena.ofConfined()) {
      ShmRingBuffer ring =
          new ShmRingBuffer(arena.allocate(ShmRingBuffer.PAYLOAD + AREA, 64).address(), AREA);
      RingWriter writer = new RingWriter(ring, 1);
      writer.sendReference(0, 0, 1, 0, 8);
      ring.store(ShmRingBuffer.CONSUMED, 2);
      assertThatThrownBy(writer::drained).isInstanceOf(LinkException.class);
    }
  }

  private static void readAll(RingReader reader) {
    while (reader.arrived()) {
      assertThat(reader.length()).isNotNegative();
      for (long left = reader.length(); left > 0; ) {
        long peeked = reader.peek();
        if (peeked == 0) {
          return;
        }
        assertThat(peeked).isBetween(1L, left);
        assertThat(reader.peekedOffset()).isBetween(0L, reader.peeked().byteSize() - peeked);
        reader.consume(peeked);
        left -= peeked;
      }
      reader.finish();
    }
  }
}
