package dev.weft.internal.kernel;

import org.jspecify.annotations.Nullable;

/**
 * The loops that one template gives for one reduction, one for each {@link LoopVariant}. Each loop
 * is made on first use.
 */
final class Kernel {
  /** Shorter inputs are not worth a copy to arrays. */
  private static final int ARRAY_STEP = 64;

  /** The unit of the lengths that the loops take, a power of two. */
  final int step;

  private final Class<?> template;
  private final Reduction reduction;

  /** Read without a lock: callers use only a loop's final field. */
  private final @Nullable CompiledLoop[] loops = new CompiledLoop[LoopVariant.values().length];

  private Kernel(Class<?> template, Reduction reduction, int step) {
    this.template = template;
    this.reduction = reduction;
    this.step = step;
  }

  static Kernel scalar(Reduction reduction) {
    return new Kernel(ScalarLoop.class, reduction, 1);
  }

  /** For reductions that accumulate in F32. */
  static Kernel arrays(Reduction reduction) {
    return new Kernel(ArrayLoop.class, reduction, ARRAY_STEP);
  }

  /** Null where there are no vectors. */
  static @Nullable Kernel vectors(Reduction reduction) {
    int step = Kernels.vectorBits() / Byte.SIZE;
    if (step == 0) {
      return null;
    }
    if (reduction.isNarrow() && reduction.compares()) {
      return new Kernel(NarrowOrderLoop.class, reduction, step);
    }
    return switch (reduction.type()) {
      case F16 -> new Kernel(F16Loop.class, reduction, step);
      case BF16 -> new Kernel(Bf16Loop.class, reduction, step);
      case F8_E4M3, F8_E5M2 -> new Kernel(Fp8Loop.class, reduction, step / 2);
      default -> new Kernel(VectorLoop.class, reduction, step);
    };
  }

  /** The kernel that converts a narrow type. Null where there are no vectors. */
  static @Nullable Kernel widening(Reduction reduction) {
    int step = Kernels.vectorBits() / Float.SIZE * reduction.type().byteSize();
    return step == 0 ? null : new Kernel(WideningLoop.class, reduction, step);
  }

  CompiledLoop loop(LoopVariant variant) {
    CompiledLoop made = loops[variant.ordinal()];
    return made != null ? made : make(variant);
  }

  /** Forgets a loop that was compiled badly, so that the next use gets a fresh copy. */
  synchronized void discard(CompiledLoop loop) {
    for (int i = 0; i < loops.length; i++) {
      if (loops[i] == loop) {
        loops[i] = null;
      }
    }
  }

  private synchronized CompiledLoop make(LoopVariant variant) {
    LoopVariant serving = variant.servedBy(reduction);
    if (template == NarrowOrderLoop.class) {
      serving = LoopVariant.TWIN;
    }
    // Only there does a second store cost enough to be worth a loop without it.
    if (serving == LoopVariant.PAIR && template != VectorLoop.class) {
      serving = LoopVariant.TWIN;
    }
    CompiledLoop loop = loops[serving.ordinal()];
    if (loop == null) {
      loop = KernelSpecializer.instantiate(template, reduction, serving);
      loops[serving.ordinal()] = loop;
    }
    loops[variant.ordinal()] = loop;
    return loop;
  }
}
