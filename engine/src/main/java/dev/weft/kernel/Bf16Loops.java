package dev.weft.kernel;

import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * Template: BF16 over whole vectors.
 *
 * <p>An {@code int} lane holds two elements. Masking it gives the upper one as a float and shifting
 * it gives the lower, so nothing is shuffled.
 */
final class Bf16Loops extends Kernel {
  private static final Reduction REDUCTION = Template.argument(MethodHandles.lookup());
  private static final VectorSpecies<Integer> INTS = VectorSpecies.of(int.class, Vectors.SHAPE);
  private static final VectorSpecies<Float> FLOATS = VectorSpecies.of(float.class, Vectors.SHAPE);
  private static final VectorOperators.Binary OP = Vectors.operator(REDUCTION.op());
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int STEP = INTS.vectorByteSize();
  private static final boolean DIVIDES = REDUCTION.op() == ReduceOp.AVG;
  private static final int UPPER = 0xffff0000;

  private static final Loop TWO_TO_TWO = new Loop(MethodHandles.lookup(), "twoToTwo");
  private static final Loop BEGIN = new Loop(MethodHandles.lookup(), "begin");
  private static final Loop ACCUMULATE = new Loop(MethodHandles.lookup(), "accumulate");
  private static final Loop FINISH = new Loop(MethodHandles.lookup(), "finish");

  /** The accumulator has this many bytes of totals for the lower elements, then for the upper. */
  private static final int TILE = Scratch.ACCUMULATOR_BYTES / 2;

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
    // Arithmetic limits this loop, so the second store is free.
    TWO_TO_TWO.handle.invokeExact(
        a, aOffset, b, bOffset, out, outOffset, out, outOffset, bytes, divisor);
  }

  @Override
  void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch)
      throws Throwable {
    if (in.count() == 2) {
      int twin = Math.min(1, out.count() - 1);
      TWO_TO_TWO.handle.invokeExact(
          in.segment(0),
          in.offset(0) + at,
          in.segment(1),
          in.offset(1) + at,
          out.segment(0),
          out.offset(0) + at,
          out.segment(twin),
          out.offset(twin) + at,
          bytes,
          divisor);
      out.replicate(2, at, bytes);
      return;
    }
    MemorySegment totals = scratch.accumulator();
    for (long from = at, end = at + bytes; from < end; from += TILE) {
      int length = (int) Math.min(TILE, end - from);
      BEGIN.handle.invokeExact(in.segment(0), in.offset(0) + from, totals, length);
      for (int k = 1; k < in.count(); k++) {
        ACCUMULATE.handle.invokeExact(in.segment(k), in.offset(k) + from, totals, length);
      }
      FINISH.handle.invokeExact(totals, out.segment(0), out.offset(0) + from, length, divisor);
      out.replicate(1, from, length);
    }
  }

  static void twoToTwo(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      MemorySegment twin,
      long twinOffset,
      int bytes,
      int divisor) {
    MemorySegment x = Segments.unowned(a);
    MemorySegment y = Segments.unowned(b);
    MemorySegment to = Segments.unowned(out);
    MemorySegment also = Segments.unowned(twin);
    for (int i = 0; i < bytes; i += STEP) {
      IntVector p = IntVector.fromMemorySegment(INTS, x, aOffset + i, ORDER);
      IntVector q = IntVector.fromMemorySegment(INTS, y, bOffset + i, ORDER);
      FloatVector lower =
          p.lanewise(VectorOperators.LSHL, 16)
              .reinterpretAsFloats()
              .lanewise(OP, q.lanewise(VectorOperators.LSHL, 16).reinterpretAsFloats());
      FloatVector upper =
          p.and(UPPER).reinterpretAsFloats().lanewise(OP, q.and(UPPER).reinterpretAsFloats());
      IntVector result = pack(lower, upper, divisor);
      result.intoMemorySegment(to, outOffset + i, ORDER);
      result.intoMemorySegment(also, twinOffset + i, ORDER);
    }
  }

  static void begin(MemorySegment input, long offset, MemorySegment accumulator, int bytes) {
    MemorySegment from = Segments.unowned(input);
    MemorySegment totals = Segments.unowned(accumulator);
    for (int i = 0; i < bytes; i += STEP) {
      IntVector p = IntVector.fromMemorySegment(INTS, from, offset + i, ORDER);
      p.lanewise(VectorOperators.LSHL, 16).intoMemorySegment(totals, i, ORDER);
      p.and(UPPER).intoMemorySegment(totals, (long) TILE + i, ORDER);
    }
  }

  static void accumulate(MemorySegment input, long offset, MemorySegment accumulator, int bytes) {
    MemorySegment from = Segments.unowned(input);
    MemorySegment totals = Segments.unowned(accumulator);
    for (int i = 0; i < bytes; i += STEP) {
      IntVector p = IntVector.fromMemorySegment(INTS, from, offset + i, ORDER);
      FloatVector.fromMemorySegment(FLOATS, totals, i, ORDER)
          .lanewise(OP, p.lanewise(VectorOperators.LSHL, 16).reinterpretAsFloats())
          .intoMemorySegment(totals, i, ORDER);
      FloatVector.fromMemorySegment(FLOATS, totals, (long) TILE + i, ORDER)
          .lanewise(OP, p.and(UPPER).reinterpretAsFloats())
          .intoMemorySegment(totals, (long) TILE + i, ORDER);
    }
  }

  static void finish(
      MemorySegment accumulator, MemorySegment out, long offset, int bytes, int divisor) {
    MemorySegment totals = Segments.unowned(accumulator);
    MemorySegment to = Segments.unowned(out);
    for (int i = 0; i < bytes; i += STEP) {
      pack(
              FloatVector.fromMemorySegment(FLOATS, totals, i, ORDER),
              FloatVector.fromMemorySegment(FLOATS, totals, (long) TILE + i, ORDER),
              divisor)
          .intoMemorySegment(to, offset + i, ORDER);
    }
  }

  private static IntVector pack(FloatVector lower, FloatVector upper, int divisor) {
    return round(lower, divisor)
        .lanewise(VectorOperators.LSHR, 16)
        .or(round(upper, divisor).and(UPPER));
  }

  /** The result, rounded to nearest even, in the upper half of each lane. */
  private static IntVector round(FloatVector total, int divisor) {
    FloatVector value = DIVIDES ? total.div((float) divisor) : total;
    IntVector bits =
        value.blend(Float.NaN, value.compare(VectorOperators.NE, value)).reinterpretAsInts();
    return bits.add(0x7fff).add(bits.lanewise(VectorOperators.LSHR, 16).and(1));
  }
}
