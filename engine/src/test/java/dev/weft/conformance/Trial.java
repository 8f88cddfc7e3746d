package dev.weft.conformance;

import dev.weft.DType;
import dev.weft.Work;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/**
 * One call on one rank: its buffers between guard bytes, and what each must hold afterwards.
 *
 * <p>The seed picks the origins, the alignment, and the in-place and asynchronous forms: for some
 * calls alike on all ranks, and for others on each rank alone.
 */
final class Trial {
  private static final int GUARD_BYTES = 64;
  private static final byte GUARD = (byte) 0xa5;
  private static final byte UNWRITTEN = 0x3c;

  final Model model;
  final boolean inPlace;
  private final boolean async;
  private final String name;
  private final DType type;
  private final Memory memory;
  private final SplittableRandom random;
  private final int origin;
  private final boolean aligned;
  private final List<Guarded> buffers = new ArrayList<>();
  private Work work;

  private static final class Guarded {
    MemorySegment whole;
    byte[] expected;
    int start;
    int origin;
  }

  Trial(String name, DType type, Model model, Memory memory, long seed, int rank) {
    SplittableRandom common = new SplittableRandom(seed);
    int style = common.nextInt(8);
    this.random = style < 5 ? common : new SplittableRandom(seed + 7919L * (rank + 1));
    // Arena memory on every rank has algorithms of its own, so it gets the largest share.
    this.origin = style < 3 || style == 5 ? 0 : -1;
    this.inPlace = random.nextBoolean();
    this.async = random.nextInt(4) == 0;
    this.aligned = random.nextInt(3) != 0;
    this.name =
        name
            + " on rank "
            + rank
            + " (seed "
            + seed
            + (inPlace ? ", in place" : "")
            + (async ? ", async)" : ")");
    this.type = type;
    this.model = model;
    this.memory = memory;
  }

  /** A buffer that the call must leave as it is. */
  MemorySegment input(byte[] data) {
    MemorySegment buffer = buffer(data, data);
    return random.nextBoolean() ? buffer.asReadOnly() : buffer;
  }

  MemorySegment output(byte[] after) {
    return buffer(unwritten(after.length), after);
  }

  MemorySegment buffer(byte[] before, byte[] after) {
    Guarded buffer = new Guarded();
    buffer.start = GUARD_BYTES + (aligned ? 0 : random.nextInt(1, 32));
    buffer.origin = origin >= 0 ? origin : random.nextInt(60);
    buffer.expected = guarded(after, buffer.start);
    buffer.whole = memory.allocate(type, buffer.expected.length, buffer.origin, async);
    memory.write(buffer.whole, guarded(before, buffer.start));
    buffers.add(buffer);
    return buffer.whole.asSlice(buffer.start, before.length);
  }

  static byte[] unwritten(int bytes) {
    byte[] data = new byte[bytes];
    Arrays.fill(data, UNWRITTEN);
    return data;
  }

  Trial start(Runnable blocking, Supplier<Work> asynchronous) {
    if (async) {
      work = asynchronous.get();
    } else {
      blocking.run();
    }
    return this;
  }

  /** Waits for the call and compares every byte, guards included. */
  void verify() {
    if (work != null) {
      if (random.nextInt(4) == 0) {
        work.toCompletableFuture().join();
      }
      work.await();
      Conformance.require(work.isDone(), name + " is not done after await");
    }
    for (Guarded buffer : buffers) {
      byte[] actual = memory.read(buffer.whole);
      int at = Arrays.mismatch(actual, buffer.expected);
      if (at >= 0) {
        throw new AssertionError(
            "%s: byte %d of buffer %d (%d bytes, origin %d, offset %d) is %02x, not %02x"
                .formatted(
                    name,
                    at - buffer.start,
                    buffers.indexOf(buffer),
                    actual.length - buffer.start - GUARD_BYTES,
                    buffer.origin,
                    buffer.start,
                    actual[at],
                    buffer.expected[at]));
      }
    }
  }

  private static byte[] guarded(byte[] data, int start) {
    byte[] all = new byte[start + data.length + GUARD_BYTES];
    Arrays.fill(all, 0, start, GUARD);
    System.arraycopy(data, 0, all, start, data.length);
    Arrays.fill(all, start + data.length, all.length, GUARD);
    return all;
  }
}
