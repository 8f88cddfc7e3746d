package dev.weft.internal.kernel;

import static jdk.incubator.vector.VectorOperators.DIV;
import static jdk.incubator.vector.VectorOperators.NE;
import static jdk.incubator.vector.VectorOperators.XOR;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template for the types that accumulate in their own width, over whole vectors. The loop calls
 * only the Vector API, because after a {@link WarmupLoop} the JIT would find a helper too cold to
 * inline.
 */
final class VectorLoop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final Reduction REDUCTION = ARGUMENT.reduction();
  private static final VectorSpecies<Object> SPECIES = VectorOperations.species(REDUCTION.type());
  private static final VectorOperators.Binary OP = VectorOperations.operator(REDUCTION.op());
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int STEP = SPECIES.vectorByteSize();
  private static final boolean TWIN = ARGUMENT.variant() == LoopVariant.TWIN;
  private static final boolean FINISHES = !ARGUMENT.variant().writesTotals();
  private static final boolean DIVIDES = FINISHES && REDUCTION.op() == ReduceOp.AVG;
  private static final boolean FIXES_NAN = FINISHES && REDUCTION.isFloating();
  private static final boolean UNSIGNED = REDUCTION.comparesUnsigned();
  private static final boolean BOOL = REDUCTION.type() == DType.BOOL;
  private static final boolean PARITY = BOOL && REDUCTION.op() == ReduceOp.BXOR;
  private static final Vector<Object> NAN = VectorOperations.nan(SPECIES);
  private static final long SIGN = -1L << (SPECIES.elementSize() - 1);

  private VectorLoop() {}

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
      if (PARITY) {
        x = x.blend(1, x.compare(NE, 0));
        y = y.blend(1, y.compare(NE, 0));
      }
      // Flipping the top bit turns the unsigned order into the signed one.
      Vector<Object> total =
          UNSIGNED
              ? x.lanewise(XOR, SIGN).lanewise(OP, y.lanewise(XOR, SIGN)).lanewise(XOR, SIGN)
              : x.lanewise(OP, y);
      if (DIVIDES) {
        total = total.lanewise(DIV, divisor);
      }
      if (FIXES_NAN) {
        total = total.blend(NAN, total.compare(NE, total));
      } else if (BOOL) {
        total = total.blend(1, total.compare(NE, 0));
      }
      total.intoMemorySegment(to, outOffset + i, ORDER);
      if (TWIN) {
        total.intoMemorySegment(also, twinOffset + i, ORDER);
      }
    }
  }
}
