package dev.weft.internal.kernel;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;

/**
 * Calls the method {@code run} of one copy of a template, in a way that the JIT cannot inline.
 *
 * <p>Inlined into a large caller, a loop may use up the compiler's budget half way through. Its
 * vectors then become objects, and it runs a hundred times slower. The caller would also take long
 * to compile, and be compiled again whenever it met another loop.
 */
final class CompiledLoop {
  static final MethodType TYPE =
      MethodType.methodType(
          void.class,
          MemorySegment.class,
          long.class,
          MemorySegment.class,
          long.class,
          MemorySegment.class,
          long.class,
          MemorySegment.class,
          long.class,
          int.class,
          int.class,
          KernelScratch.class);

  /** The JIT does not trust this field to be constant, as it would a static or a record's one. */
  private final MethodHandle handle;

  /** Whether the loop calls {@link KernelScratch#madeTiles}. */
  private final boolean needsTiles;

  /** Whether a {@link WarmupLoop} has seen it run fast. Only the warm-up uses this. */
  boolean fast;

  CompiledLoop(MethodHandle handle, boolean needsTiles) {
    this.needsTiles = needsTiles;
    this.handle = handle;
  }

  /**
   * Folds {@code a} with {@code b}. Operands are those that {@link NativeSegments#unowned} accepts,
   * and both inputs are read at a position before an output is written there. The result goes to
   * both {@code out} and {@code twin}; a lone output is passed as both. The loop runs in the
   * default floating-point mode, whatever the thread's.
   *
   * @param bytes of each input; a multiple of the kernel's step
   */
  void run(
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
    if (needsTiles) {
      var unused = scratch.tiles();
    }
    boolean changed = scratch.mode.enterDefault();
    try {
      handle.invokeExact(
          a, aOffset, b, bOffset, out, outOffset, twin, twinOffset, bytes, divisor, scratch);
    } catch (RuntimeException | Error unchecked) {
      throw unchecked;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    } finally {
      if (changed) {
        scratch.mode.restore();
      }
    }
  }
}
