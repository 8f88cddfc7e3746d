package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.jit.Warmup;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Folds on the CPU. It checks the operands, has those on the heap copied to native memory, and
 * leaves the loops to the selected reduction's {@link KernelDispatcher}.
 */
public final class CpuReducer implements Reducer {
  /** Less than a block. From here on the overhead of {@link #run} is lost in the work. */
  private static final int LONG_PAIR = 64 * 1024;

  private final Operands inputs = new Operands();
  private final Operands outputs = new Operands();
  private final KernelScratch scratch = new KernelScratch();
  private final Warmup warmup;
  private @Nullable MixedWidthReducer mixed;
  private @Nullable HeapOperandCopier copier;
  private @Nullable DType type;
  private @Nullable ReduceOp op;
  private @Nullable KernelDispatcher dispatcher;
  private int divisor = 1;
  private int elementMask;

  public CpuReducer(Warmup warmup) {
    this.warmup = warmup;
  }

  @Override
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
    this.dispatcher = best;
    this.type = type;
    this.op = op;
    this.divisor = divisor;
    this.elementMask = best.reduction.type().byteSize() - 1;
  }

  @Override
  public void expect(int inputCount, long bytes, long timeoutNanos) {
    KernelDispatcher selected = selected();
    KernelTier tier = inputCount > 2 ? selected.manyInputs : selected.twoInputs;
    tier.expect(inputCount, bytes);
    warmup.beforeCall(tier, bytes, timeoutNanos);
  }

  @Override
  public void input(MemorySegment segment, long offset) {
    inputs.add(segment, offset);
  }

  @Override
  public void output(MemorySegment segment, long offset) {
    outputs.add(segment, offset);
  }

  @Override
  public void run(long bytes) {
    boolean changed = false;
    try {
      KernelDispatcher selected = selected();
      if (inputs.count() == 0 || outputs.count() == 0) {
        throw new IllegalStateException("a fold needs at least one input and one output");
      }
      if ((bytes & elementMask) != 0) {
        throw new IllegalArgumentException(bytes + " bytes are not whole elements of " + type);
      }
      inputs.checkBounds(bytes);
      outputs.checkBounds(bytes);
      // Spares each loop the change. A virtual thread may move to another carrier between loops.
      changed = !Thread.currentThread().isVirtual() && scratch.mode.enterDefault();
      if (inputs.count() > 1 && inputs.onHeap() + outputs.onHeap() == 0) {
        selected.fold(inputs, outputs, bytes, divisor, scratch);
      } else {
        runOnCopies(selected, bytes);
      }
    } finally {
      inputs.clear();
      outputs.clear();
      if (changed) {
        scratch.mode.restore();
      }
    }
  }

  private void runOnCopies(KernelDispatcher selected, long bytes) {
    if (copier == null) {
      copier = new HeapOperandCopier();
    }
    boolean copies = inputs.count() == 1 && divisor == 1;
    KernelDispatcher chosen =
        copies ? KernelDispatcher.of(selected.reduction.type(), ReduceOp.MAX) : selected;
    copier.fold(chosen, inputs, outputs, bytes, divisor, scratch);
  }

  @Override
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
        && (bytes & elementMask) == 0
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

  @Override
  public void mixedInput(DType type, MemorySegment segment, long offset) {
    mixed().input(type, segment, offset);
  }

  @Override
  public void runMixed(
      ReduceOp op, int divisor, DType type, MemorySegment out, long offset, long count) {
    mixed().run(op, divisor, type, out, offset, count);
  }

  private MixedWidthReducer mixed() {
    if (mixed == null) {
      mixed = new MixedWidthReducer(scratch, new CpuReducer(warmup));
    }
    return mixed;
  }

  private KernelDispatcher selected() {
    KernelDispatcher selected = dispatcher;
    if (selected == null) {
      throw new IllegalStateException("select a type and an operator first");
    }
    return selected;
  }

  @Override
  public void close() {
    scratch.release();
    mixed = null;
  }
}
