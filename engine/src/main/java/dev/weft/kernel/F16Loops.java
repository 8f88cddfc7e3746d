package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * Template: F16 over whole vectors.
 *
 * <p>The Vector API has no F16, but the JIT vectorizes the conversions in a plain loop over arrays.
 * So inputs are copied to {@link Tiles}, and the Vector API only fixes the NaNs on the way out.
 */
final class F16Loops extends Kernel {
  private static final Reduction REDUCTION = Template.argument(MethodHandles.lookup());
  private static final VectorSpecies<Short> SHORTS = VectorSpecies.of(short.class, Vectors.SHAPE);
  private static final ReduceOp OP = REDUCTION.op();
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int TILE_BYTES = Tiles.LENGTH * Short.BYTES;
  private static final short MAGNITUDE = 0x7fff;
  private static final short INFINITY = 0x7c00;
  private static final Loop EMIT = new Loop(MethodHandles.lookup(), "emit");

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
    Tiles tiles = scratch.tiles();
    for (int done = 0; done < bytes; done += TILE_BYTES) {
      int count = Math.min(TILE_BYTES, bytes - done) / Short.BYTES;
      copy(a, aOffset + done, tiles.halves, count);
      copy(b, bOffset + done, tiles.otherHalves, count);
      combine(tiles.halves, tiles.otherHalves, count, divisor);
      EMIT.handle.invokeExact(tiles.halves, out, outOffset + done, count);
    }
  }

  @Override
  void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch)
      throws Throwable {
    Tiles tiles = scratch.tiles();
    for (long from = at, end = at + bytes; from < end; from += TILE_BYTES) {
      int length = (int) Math.min(TILE_BYTES, end - from);
      int count = length / Short.BYTES;
      MemorySegment to = out.segment(0);
      long toOffset = out.offset(0) + from;
      if (in.count() == 2) {
        pair(
            in.segment(0),
            in.offset(0) + from,
            in.segment(1),
            in.offset(1) + from,
            to,
            toOffset,
            length,
            divisor,
            scratch);
      } else {
        tiles.load(DType.F16, in.segment(0), in.offset(0) + from, tiles.total, count);
        for (int k = 1; k < in.count(); k++) {
          copy(in.segment(k), in.offset(k) + from, tiles.halves, count);
          accumulate(tiles.total, tiles.halves, count);
        }
        narrow(tiles.total, tiles.halves, count, divisor);
        EMIT.handle.invokeExact(tiles.halves, to, toOffset, count);
      }
      out.replicate(1, from, length);
    }
  }

  private static void copy(MemorySegment from, long offset, short[] to, int count) {
    MemorySegment.copy(
        Segments.offHeap(from), ValueLayout.JAVA_SHORT_UNALIGNED, offset, to, 0, count);
  }

  private static void combine(short[] x, short[] y, int count, float divisor) {
    for (int i = 0; i < count; i++) {
      float total = Floats.apply(OP, Float.float16ToFloat(x[i]), Float.float16ToFloat(y[i]));
      x[i] = Float.floatToFloat16(OP == ReduceOp.AVG ? total / divisor : total);
    }
  }

  private static void accumulate(float[] total, short[] next, int count) {
    for (int i = 0; i < count; i++) {
      total[i] = Floats.apply(OP, total[i], Float.float16ToFloat(next[i]));
    }
  }

  private static void narrow(float[] total, short[] to, int count, float divisor) {
    for (int i = 0; i < count; i++) {
      to[i] = Float.floatToFloat16(OP == ReduceOp.AVG ? total[i] / divisor : total[i]);
    }
  }

  static void emit(short[] results, MemorySegment out, long offset, int count) {
    MemorySegment to = Segments.unowned(out);
    for (int i = 0; i < count; i += SHORTS.length()) {
      ShortVector bits = ShortVector.fromArray(SHORTS, results, i);
      bits.blend(Floats.F16_NAN, bits.and(MAGNITUDE).compare(VectorOperators.GT, INFINITY))
          .intoMemorySegment(to, offset + (long) i * Short.BYTES, ORDER);
    }
  }
}
