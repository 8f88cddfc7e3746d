package dev.weft.internal.transport.shm;

import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;

/** Runs the reader and the writer in seeded interleavings. It needs a {@link ModelClassLoader}. */
public final class RingInterleavings implements Runnable {
  private static final int SEEDS = 60;
  private static final int AREA = 1024;

  /** Where the model keeps the sender's own buffer. */
  private static final long OWN_BUFFER = 1 << 20;

  @Override
  public void run() {
    for (int seed = 0; seed < SEEDS; seed++) {
      try (Arena arena = Arena.ofConfined()) {
        new Run(seed, arena).streamThenClose();
        new Run(seed, arena).referenceThenReuse();
        new Run(seed, arena).severThenOverwrite();
      }
    }
  }

  private static final class Run {
    private final SplittableRandom random;
    private final MemoryModel model;
    private final MemorySegment pool;
    private final RingWriter writer;
    private final RingReader reader;
    private int sent;
    private int received;
    private long filled;

    Run(int seed, Arena arena) {
      random = new SplittableRandom(seed);
      model = new MemoryModel(seed);
      long address = arena.allocate(ShmRingBuffer.PAYLOAD + AREA, 64).address();
      ShmRingBuffer ring = new ShmRingBuffer(address, AREA);
      pool = scramble(heap(2 * AREA), seed);
      model.writer.resume();
      writer = new RingWriter(ring, 1);
      reader = new RingReader(ring, 0, handle -> pool);
    }

    /** Every message arrives whole, although the writer closes right after the last. */
    void streamThenClose() {
      int longest = random.nextBoolean() ? 40 : 2 * AREA;
      int[] lengths = random.ints(longest == 40 ? 200 : 15, 0, longest).toArray();
      MemorySegment target = heap(longest);
      interleave(
          () -> {
            if (writer.send(sent, 0, pool, 0, lengths[sent]) == lengths[sent]
                && ++sent == lengths.length) {
              writer.end(false);
            }
            return sent == lengths.length;
          },
          () -> {
            if (reader.arrived()) {
              assertThat(reader.stamp()).isEqualTo(received);
              filled += reader.receive(target, filled, reader.length() - filled);
              if (filled == lengths[received]) {
                assertThat(MemorySegment.mismatch(target, 0, filled, pool, 0, filled)).isNegative();
                reader.finish();
                filled = 0;
                received++;
              }
            }
            return received == lengths.length;
          });
    }

    /** A drained buffer may be overwritten, although the reader closes right after reading it. */
    void referenceThenReuse() {
      model.writer.access(OWN_BUFFER, 8, true);
      writer.sendReference(0, 0, 1, 0, 8);
      interleave(
          writer::drained,
          () -> {
            if (!reader.arrived()) {
              return false;
            }
            reader.consume(reader.peek());
            model.reader.access(OWN_BUFFER, 8, false);
            reader.finish();
            reader.end(false);
            return true;
          });
      model.writer.access(OWN_BUFFER, 8, true);
    }

    /** A reader that saw what was written after severing cannot finish the message. */
    void severThenOverwrite() {
      writer.sendReference(0, 0, 1, 0, 8);
      interleave(() -> true, reader::arrived);
      model.reader.resume();
      reader.consume(reader.peek());
      model.writer.resume();
      writer.end(true);
      model.writer.storeWord(OWN_BUFFER, 1);
      model.reader.resume();
      if (model.reader.loadWord(OWN_BUFFER) == 1) {
        assertThatThrownBy(reader::finish).isInstanceOf(LinkException.class);
      }
    }

    /** Takes steps of the two, in bursts of random length, until each has returned true. */
    private void interleave(BooleanSupplier writing, BooleanSupplier reading) {
      BooleanSupplier[] steps = {writing, reading};
      boolean[] done = new boolean[2];
      while (!done[0] || !done[1]) {
        int turn = random.nextInt(2);
        (turn == 0 ? model.writer : model.reader).resume();
        for (int burst = 1 << random.nextInt(8); burst > 0 && !done[turn]; burst--) {
          done[turn] = steps[turn].getAsBoolean();
        }
      }
    }
  }
}
