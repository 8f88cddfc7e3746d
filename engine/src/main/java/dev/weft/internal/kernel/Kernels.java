package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.jit.Warmup;
import java.time.Duration;

/** Tells which kernels this JVM runs, and which of them a job warms up first. */
public final class Kernels {
  private static final int NARROWEST_BITS = 128;

  private Kernels() {}

  /** Makes the warm-up rules of a rank. Its commonest reduction is the F32 sum of two inputs. */
  public static Warmup newWarmup(Duration timeout) {
    return new Warmup(timeout, KernelDispatcher.of(DType.F32, ReduceOp.SUM).twoInputs);
  }

  /** Logs one warning in this JVM if it lacks the Vector API. */
  public static void warnIfScalar() {
    var unused = VectorSupport.OBSTACLE;
  }

  /** {@return one line on the kernels in use, with the remedy if they are scalar} */
  public static String describe() {
    if (VectorSupport.OBSTACLE != null) {
      return "scalar; " + VectorSupport.OBSTACLE;
    }
    int bits = vectorBits();
    return bits == 0
        ? "scalar; this JVM has no vectors of 128 bits on this processor"
        : bits + "-bit vectors";
  }

  /** {@return the width of the kernels' vectors, or 0 if they are scalar} */
  public static int vectorBits() {
    return VectorSupport.OBSTACLE == null && VectorOperations.bits() >= NARROWEST_BITS
        ? VectorOperations.bits()
        : 0;
  }
}
