package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/** Template: the types that accumulate in their own width, over whole vectors. */
final class VectorLoops extends Kernel {
  private static final Reduction REDUCTION = Template.argument(MethodHandles.lookup());
  private static final VectorSpecies<Object> SPECIES = Vectors.species(REDUCTION.type());
  private static final VectorOperators.Binary OP = Vectors.operator(REDUCTION.op());
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int STEP = SPECIES.vectorByteSize();
  private static final boolean DIVIDES = REDUCTION.op() == ReduceOp.AVG;
  private static final boolean FLOATING = REDUCTION.isFloating();
  private static final boolean UNSIGNED = REDUCTION.isUnsigned();
  private static final boolean BOOL = REDUCTION.type() == DType.BOOL;
  private static final Vector<Object> NAN = Vectors.nan(SPECIES);
  private static final long SIGN = -1L << (SPECIES.elementSize() - 1);
  private static final Loop TWO_TO_ONE = new Loop(MethodHandles.lookup(), "twoToOne");
  private static final Loop TWO_TO_TWO = new Loop(MethodHandles.lookup(), "twoToTwo");
  private static final Loop THREE_TO_ONE = new Loop(MethodHandles.lookup(), "threeToOne");

  /** Operands this far into a fold come from main memory, whatever the size of the caches. */
  private static final long UNCACHED = 2L << 20;

  @Override
  void pair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor,
      Scratch scratch)
      throws Throwable {
    TWO_TO_ONE.handle.invokeExact(a, aOffset, b, bOffset, out, outOffset, bytes, divisor);
  }

  @Override
  void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch)
      throws Throwable {
    int last = in.count() - 1;
    // With more operands than one loop takes, go by tiles that stay in cache.
    int tile = last == 1 && out.count() <= 2 ? bytes : Scratch.ACCUMULATOR_BYTES;
    for (long from = at, end = at + bytes; from < end; from += tile) {
      int length = (int) Math.min(tile, end - from);
      MemorySegment a = in.segment(0);
      long aOffset = in.offset(0) + from;
      for (int k = 1; k < last; k += 2) {
        MemorySegment b = in.segment(k);
        long bOffset = in.offset(k) + from;
        MemorySegment total = scratch.accumulator();
        if (k + 1 < last) {
          THREE_TO_ONE.handle.invokeExact(
              a, aOffset, b, bOffset, in.segment(k + 1), in.offset(k + 1) + from, total, length);
        } else {
          pair(a, aOffset, b, bOffset, total, 0, length, 1, scratch);
        }
        a = total;
        aOffset = 0;
      }
      MemorySegment b = in.segment(last);
      long bOffset = in.offset(last) + from;
      MemorySegment to = out.segment(0);
      long toOffset = out.offset(0) + from;
      // Out of cache, the second stream is worth storing a lone output twice.
      int twin = Math.min(1, out.count() - 1);
      int half = twin == 1 || at >= UNCACHED ? (length / 2) & -STEP : 0;
      int done = 2 * half;
      if (done > 0) {
        TWO_TO_TWO.handle.invokeExact(
            a,
            aOffset,
            b,
            bOffset,
            to,
            toOffset,
            out.segment(twin),
            out.offset(twin) + from,
            half,
            divisor);
        out.replicate(2, from, done);
      }
      if (done < length) {
        pair(
            a,
            aOffset + done,
            b,
            bOffset + done,
            to,
            toOffset + done,
            length - done,
            divisor,
            scratch);
        out.replicate(1, from + done, length - done);
      }
    }
  }

  static void twoToOne(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor) {
    MemorySegment x = Segments.unowned(a);
    MemorySegment y = Segments.unowned(b);
    MemorySegment to = Segments.unowned(out);
    for (int i = 0; i < bytes; i += STEP) {
      combine(
              SPECIES.fromMemorySegment(x, aOffset + i, ORDER),
              SPECIES.fromMemorySegment(y, bOffset + i, ORDER),
              divisor)
          .intoMemorySegment(to, outOffset + i, ORDER);
    }
  }

  /**
   * Folds {@code 2 * half} bytes into two outputs, walking both halves at once: the processor then
   * fetches ahead on twice as many streams, which is what limits a fold of memory that is not
   * cached.
   */
  static void twoToTwo(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      MemorySegment twin,
      long twinOffset,
      int half,
      int divisor) {
    MemorySegment x = Segments.unowned(a);
    MemorySegment y = Segments.unowned(b);
    MemorySegment to = Segments.unowned(out);
    MemorySegment also = Segments.unowned(twin);
    for (int i = 0; i < half; i += STEP) {
      Vector<Object> first =
          combine(
              SPECIES.fromMemorySegment(x, aOffset + i, ORDER),
              SPECIES.fromMemorySegment(y, bOffset + i, ORDER),
              divisor);
      Vector<Object> second =
          combine(
              SPECIES.fromMemorySegment(x, aOffset + half + i, ORDER),
              SPECIES.fromMemorySegment(y, bOffset + half + i, ORDER),
              divisor);
      first.intoMemorySegment(to, outOffset + i, ORDER);
      first.intoMemorySegment(also, twinOffset + i, ORDER);
      second.intoMemorySegment(to, outOffset + half + i, ORDER);
      second.intoMemorySegment(also, twinOffset + half + i, ORDER);
    }
  }

  /** Folds three inputs into a partial result. */
  static void threeToOne(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment c,
      long cOffset,
      MemorySegment total,
      int bytes) {
    MemorySegment x = Segments.unowned(a);
    MemorySegment y = Segments.unowned(b);
    MemorySegment z = Segments.unowned(c);
    MemorySegment to = Segments.unowned(total);
    for (int i = 0; i < bytes; i += STEP) {
      Vector<Object> partial =
          apply(
              SPECIES.fromMemorySegment(x, aOffset + i, ORDER),
              SPECIES.fromMemorySegment(y, bOffset + i, ORDER));
      apply(partial, SPECIES.fromMemorySegment(z, cOffset + i, ORDER))
          .intoMemorySegment(to, i, ORDER);
    }
  }

  private static Vector<Object> apply(Vector<Object> x, Vector<Object> y) {
    if (UNSIGNED) {
      // Flipping the top bit turns the unsigned order into the signed one.
      return x.lanewise(VectorOperators.XOR, SIGN)
          .lanewise(OP, y.lanewise(VectorOperators.XOR, SIGN))
          .lanewise(VectorOperators.XOR, SIGN);
    }
    return x.lanewise(OP, y);
  }

  /** Applies the operator, divides, and gives NaN and true their one form. */
  private static Vector<Object> combine(Vector<Object> x, Vector<Object> y, int divisor) {
    Vector<Object> total = apply(x, y);
    if (DIVIDES) {
      total = total.lanewise(VectorOperators.DIV, divisor);
    }
    if (FLOATING) {
      return total.blend(NAN, total.compare(VectorOperators.NE, total));
    }
    return BOOL ? total.blend(1, total.compare(VectorOperators.NE, 0)) : total;
  }
}
