package dev.weft.internal.transport.shm;

import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.shm.MemoryModel.Ordering;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs the real reader and writer on a {@link MemoryModel}, in seeded interleavings. This does not
 * rest on the processor's own ordering, and it shows that each ordering asked for is needed.
 */
class RingOrderingTest {
  private static final int SEEDS = 60;
  private static final int AREA = 1024;

  /** Where the model keeps the sender's own buffer. */
  private static final long LOAN = 1 << 20;

  @Test
  void theRingIsCorrectUnderTheWeakestOrderingThatJavaAllows() {
    explore(Ordering.NONE);
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "NONE")
  void weakeningAnyOrderingIsNoticed(Ordering denied) {
    assertThatThrownBy(() -> explore(denied))
        .isInstanceOfAny(AssertionError.class, LinkException.class);
  }

  @Test
  void theRealAccessesHaveTheModesThatTheModelGivesThem() {
    JavaClass ring = new ClassFileImporter().importClass(ShmRingBuffer.class);
    Map<String, List<String>> modes = new HashMap<>();
    for (JavaMethod method : ring.getMethods()) {
      modes.put(
          method.getName(),
          method.getMethodCallsFromSelf().stream()
              .sorted(Comparator.comparingInt(JavaMethodCall::getLineNumber))
              .map(JavaMethodCall::getName)
              .toList());
    }
    assertThat(modes)
        .containsEntry("loadAcquire", List.of("getLong", "acquireFence"))
        .containsEntry("loadAfterReads", List.of("acquireFence", "loadAcquire"))
        .containsEntry("storeRelease", List.of("releaseFence", "putLong"))
        .containsEntry("storeBeforeWrites", List.of("storeRelease", "fullFence"));
  }

  private static void explore(Ordering denied) {
    for (int seed = 0; seed < SEEDS; seed++) {
      try (Arena arena = Arena.ofConfined()) {
        new Run(seed, denied, arena).streamThenClose();
        new Run(seed, denied, arena).lendThenReuse();
        new Run(seed, denied, arena).severThenOverwrite();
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

    Run(int seed, Ordering denied, Arena arena) {
      random = new SplittableRandom(seed);
      model = new MemoryModel(seed, denied, arena.allocate(ShmRingBuffer.PAYLOAD + AREA, 64));
      pool = scramble(heap(2 * AREA), seed);
      writer = new RingWriter(model.writer, 1);
      reader = new RingReader(model.reader, 0, handle -> pool);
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
    void lendThenReuse() {
      model.writer.access(LOAN, 8, true);
      writer.sendReference(0, 0, 1, 0, 8);
      interleave(
          writer::drained,
          () -> {
            if (!reader.arrived()) {
              return false;
            }
            reader.consume(reader.peek());
            model.reader.access(LOAN, 8, false);
            reader.finish();
            reader.end(false);
            return true;
          });
      model.writer.access(LOAN, 8, true);
    }

    /** A reader that saw what was written after severing cannot finish the message. */
    void severThenOverwrite() {
      writer.sendReference(0, 0, 1, 0, 8);
      interleave(() -> true, reader::arrived);
      reader.consume(reader.peek());
      writer.end(true);
      model.writer.storeWord(LOAN, 1, false);
      if (model.reader.loadWord(LOAN, false) == 1) {
        assertThatThrownBy(reader::finish).isInstanceOf(LinkException.class);
      }
    }

    /** Takes steps of the two, in bursts of random length, until each has returned true. */
    private void interleave(BooleanSupplier first, BooleanSupplier second) {
      BooleanSupplier[] steps = {first, second};
      boolean[] done = new boolean[2];
      while (!done[0] || !done[1]) {
        int turn = random.nextInt(2);
        for (int burst = 1 << random.nextInt(8); burst > 0 && !done[turn]; burst--) {
          done[turn] = steps[turn].getAsBoolean();
        }
      }
    }
  }
}
