package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Folds buffers element by element: the first input with the second, that with the third, and so
 * on.
 *
 * <p>Operands may be of any origin and at any offset. An output may be exactly an input; any other
 * overlap gives undefined results. An instance is reusable, makes no garbage, and serves one thread
 * at a time. A closed arena or a read-only output throws as {@link MemorySegment} does. Results do
 * not depend on the thread's floating-point mode.
 */
public final class CpuReducer implements AutoCloseable {
  /** Less than a block. From here on the overhead of {@link #run} is lost in the work. */
  private static final int LONG_PAIR = 64 * 1024;

  private final Operands inputs = new Operands();
  private final Operands outputs = new Operands();
  private final KernelScratch scratch = new KernelScratch();
  private final boolean scalar;
  private @Nullable MixedWidthReducer mixed;
  private @Nullable HeapOperandCopier staging;
  private @Nullable DType type;
  private @Nullable ReduceOp op;
  private @Nullable KernelDispatcher dispatcher;
  private int divisor = 1;
  private int partialElement;

  /** Makes a fold with nothing selected. */
  public CpuReducer() {
    this(false);
  }

  private CpuReducer(boolean scalar) {
    this.scalar = scalar;
  }

  /** Makes a fold that goes element by element, against which to measure the other kernels. */
  public static CpuReducer scalar() {
    return new CpuReducer(true);
  }

  /**
   * Chooses what the following calls compute.
   *
   * @param divisor what AVG divides the sum by before rounding it; ignored by other operators
   */
  public void select(DType type, ReduceOp op, int divisor) {
    int by = op == ReduceOp.AVG ? divisor : 1;
    if (type != this.type || op != this.op || by != this.divisor) {
      change(type, op, by);
    }
  }

  private void change(DType type, ReduceOp op, int divisor) {
    if (divisor < 1 || !type.supports(op)) {
      throw new IllegalArgumentException(
          divisor < 1
              ? "the divisor of AVG must be positive, but is " + divisor
              : op + " is not defined on " + type);
    }
    KernelDispatcher best =
        KernelDispatcher.of(type, op == ReduceOp.AVG && divisor == 1 ? ReduceOp.SUM : op);
    this.dispatcher = scalar ? best.keptTo(best.scalar) : best;
    this.type = type;
    this.op = op;
    this.divisor = divisor;
    this.partialElement = best.reduction.type().byteSize() - 1;
  }

  /**
   * Announces folds of so many inputs and bytes in all, and waits a moment if vector loops for them
   * are being compiled. Plain loops would need compiling too, and would hold that up.
   */
  public void expect(int inputCount, long bytes, long patienceNanos) {
    KernelDispatcher selected = selected();
    (inputCount > 2 ? selected.manyInputs : selected.twoInputs).expect(bytes, patienceNanos);
  }

  /** Queues the next input of {@link #run}. */
  public void input(MemorySegment segment, long offset) {
    inputs.add(segment, offset);
  }

  /** Queues an output of {@link #run}. */
  public void output(MemorySegment segment, long offset) {
    outputs.add(segment, offset);
  }

  /**
   * Folds the queued inputs in one pass over memory, writes every output, and empties the queues,
   * even if it throws. A lone input is still divided, and its NaNs and truths get their one form.
   */
  public void run(long bytes) {
    boolean changed = false;
    try {
      KernelDispatcher selected = selected();
      if (inputs.count() == 0 || outputs.count() == 0) {
        throw new IllegalStateException("a fold needs at least one input and one output");
      }
      if ((bytes & partialElement) != 0) {
        throw new IllegalArgumentException(bytes + " bytes are not whole elements of " + type);
      }
      inputs.checkBounds(bytes);
      outputs.checkBounds(bytes);
      // Spares each loop the change. A virtual thread may move to another carrier between loops.
      changed = !Thread.currentThread().isVirtual() && scratch.mode.enterDefault();
      if (inputs.count() > 1 && inputs.onHeap() + outputs.onHeap() == 0) {
        selected.fold(inputs, outputs, bytes, divisor, scratch);
      } else {
        runStaged(selected, bytes);
      }
    } finally {
      inputs.clear();
      outputs.clear();
      if (changed) {
        scratch.mode.restore();
      }
    }
  }

  private void runStaged(KernelDispatcher selected, long bytes) {
    if (staging == null) {
      staging = new HeapOperandCopier();
    }
    boolean copies = inputs.count() == 1 && divisor == 1;
    KernelDispatcher chosen =
        copies ? KernelDispatcher.of(selected.reduction.type(), ReduceOp.MAX) : selected;
    staging.fold(chosen, inputs, outputs, bytes, divisor, scratch);
  }

  /**
   * Folds two inputs into one output, with less overhead than {@link #run}. Nothing may be queued.
   */
  public void pair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      long bytes) {
    if (bytes > 0
        && bytes < LONG_PAIR
        && (bytes & partialElement) == 0
        && NativeSegments.isNative(a)
        && NativeSegments.isNative(b)
        && NativeSegments.isNative(out)) {
      selected().pair(a, aOffset, b, bOffset, out, outOffset, (int) bytes, divisor, scratch);
    } else {
      input(a, aOffset);
      input(b, bOffset);
      output(out, outOffset);
      run(bytes);
    }
  }

  /** {@return the folds on partial results, which share this one's scratch memory} */
  public MixedWidthReducer mixed() {
    if (mixed == null) {
      mixed = new MixedWidthReducer(scratch);
    }
    return mixed;
  }

  /**
   * Converts {@code count} values of a narrow type to F32, exactly. The ranges must not overlap.
   */
  public void widen(
      DType narrow,
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      long count) {
    mixed().input(narrow, from, fromOffset);
    mixed().run(ReduceOp.SUM, 1, DType.F32, to, toOffset, count);
  }

  /** Rounds {@code count} F32 values to a narrow type, to nearest even, with the canonical NaN. */
  public void narrow(
      DType narrow,
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      long count) {
    mixed().input(DType.F32, from, fromOffset);
    mixed().run(ReduceOp.SUM, 1, narrow, to, toOffset, count);
  }

  private KernelDispatcher selected() {
    KernelDispatcher selected = dispatcher;
    if (selected == null) {
      throw new IllegalStateException("select a type and an operator first");
    }
    return selected;
  }

  /** Lets go of the scratch memory. */
  @Override
  public void close() {
    scratch.release();
  }
}
