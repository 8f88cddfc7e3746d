package dev.weft.internal.kernel;

import static jdk.incubator.vector.VectorOperators.AND;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LT;

import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template for MIN and MAX of the narrow types, over whole vectors. Nothing rounds, so it
 * compares the elements' bits as integers, and its totals are elements too. The order of the bits
 * is that of the values, except between two negative ones, where it is the opposite.
 */
final class NarrowOrderLoop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final Reduction REDUCTION = ARGUMENT.reduction();
  private static final NarrowFormat FORMAT = NarrowFormat.of(REDUCTION.type());
  private static final VectorSpecies<Object> SPECIES = VectorOperations.species(REDUCTION.type());
  private static final VectorOperators.Binary OP = VectorOperations.operator(REDUCTION.op());
  private static final VectorOperators.Binary OPPOSITE =
      VectorOperations.operator(REDUCTION.op() == ReduceOp.MIN ? ReduceOp.MAX : ReduceOp.MIN);
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int STEP = SPECIES.vectorByteSize();
  private static final long MAGNITUDE = FORMAT.sign - 1L;
  private static final long LAST_NUMBER = FORMAT.largest + (FORMAT.hasInfinity ? 1L : 0L);
  private static final long NAN = FORMAT.nan;

  private NarrowOrderLoop() {}

  static void run(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      MemorySegment twin,
      long twinOffset,
      int bytes,
      int divisor,
      KernelScratch scratch) {
    MemorySegment left = NativeSegments.unowned(a);
    MemorySegment right = NativeSegments.unowned(b);
    MemorySegment to = NativeSegments.unowned(out);
    MemorySegment also = NativeSegments.unowned(twin);
    if (bytes == 0) {
      return;
    }
    for (int i = 0; i < bytes; i += STEP) {
      Vector<Object> x = SPECIES.fromMemorySegment(left, aOffset + i, ORDER);
      Vector<Object> y = SPECIES.fromMemorySegment(right, bOffset + i, ORDER);
      Vector<Object> size = x.lanewise(AND, MAGNITUDE).max(y.lanewise(AND, MAGNITUDE));
      Vector<Object> result =
          x.lanewise(OP, y)
              .blend(x.lanewise(OPPOSITE, y), x.lanewise(AND, y).compare(LT, 0))
              .blend(NAN, size.compare(GT, LAST_NUMBER));
      result.intoMemorySegment(to, outOffset + i, ORDER);
      result.intoMemorySegment(also, twinOffset + i, ORDER);
    }
  }
}
