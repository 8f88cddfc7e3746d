package dev.weft.internal.scaling;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;

/** Enters the operands of each fold in the {@link AccessLog}, and computes nothing. */
public final class CountingReducer implements Reducer {
  private final List<LongConsumer> operands = new ArrayList<>();
  private final Runnable beforeFold;

  public CountingReducer() {
    this(() -> {});
  }

  CountingReducer(Runnable beforeFold) {
    this.beforeFold = beforeFold;
  }

  @Override
  public void select(DType type, ReduceOp op, int divisor) {}

  @Override
  public void expect(int inputCount, long bytes, long timeoutNanos) {}

  @Override
  public void input(MemorySegment segment, long offset) {
    operands.add(bytes -> AccessLog.read(segment, offset, bytes));
  }

  @Override
  public void output(MemorySegment segment, long offset) {
    operands.add(bytes -> AccessLog.write(segment, offset, bytes));
  }

  @Override
  public void run(long bytes) {
    beforeFold.run();
    operands.forEach(operand -> operand.accept(bytes));
    operands.clear();
  }

  @Override
  public void pair(
      MemorySegment a, long aAt, MemorySegment b, long bAt, MemorySegment to, long at, long bytes) {
    AccessLog.read(a, aAt, bytes);
    AccessLog.read(b, bAt, bytes);
    AccessLog.write(to, at, bytes);
  }

  @Override
  public void mixedInput(DType type, MemorySegment segment, long offset) {
    throw new AssertionError("partial results never travel on one host");
  }

  @Override
  public void runMixed(ReduceOp op, int by, DType type, MemorySegment to, long at, long count) {
    throw new AssertionError("partial results never travel on one host");
  }

  @Override
  public void close() {}
}
