package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;

/** Which kernels this JVM runs. */
public final class Kernels {
  private Kernels() {}

  /** Gets the F32 sum ready ahead of its first use. */
  public static void warmUp() {
    Reducer.of(DType.F32, ReduceOp.SUM);
  }

  /** {@return one line on the kernels in use} */
  public static String describe() {
    return "scalar";
  }

  /** {@return the width of the kernels' vectors, or 0 if they are scalar} */
  public static int vectorBits() {
    return 0;
  }
}
