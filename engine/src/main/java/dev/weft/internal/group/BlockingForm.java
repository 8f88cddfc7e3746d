package dev.weft.internal.group;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.AlgorithmTable;
import dev.weft.internal.algorithm.TwoRankFastPath;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.call.DeviceMemory;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Runs calls on the caller's thread. A call first waits for its turn and then fills in the queue's
 * own arguments, so that it allocates nothing.
 */
final class BlockingForm implements CallForm<BlockingForm.Result> {
  /** A blocking call has nothing to return. */
  enum Result {
    DONE
  }

  private final CallQueue collectives;
  private final PointToPointQueues messages;
  private final @Nullable TwoRankFastPath fastPath;
  private final CallOptions options;

  BlockingForm(
      CallQueue collectives,
      PointToPointQueues messages,
      @Nullable TwoRankFastPath fastPath,
      CallOptions options) {
    this.collectives = collectives;
    this.messages = messages;
    this.fastPath = fastPath;
    this.options = options;
  }

  @Override
  public CallArguments open() {
    return collectives.enter().with(options);
  }

  @Override
  public Result issue(CallArguments call) {
    collectives.run(call);
    return Result.DONE;
  }

  @Override
  public Result message(
      Operation operation, MemorySegment in, int destination, MemorySegment out, int source) {
    messages.run(operation, in, destination, out, source, options);
    return Result.DONE;
  }

  @Override
  public Result allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    long bytes = in.byteSize();
    if (fastPath == null
        || bytes == 0
        || bytes > AlgorithmTable.TINY_PAIR_BYTES
        || DeviceMemory.of(in) != null
        || DeviceMemory.of(out) != null) {
      return CallForm.super.allReduce(in, out, type, op);
    }
    collectives.runOnFastPath(fastPath, in, out, type, op, options);
    return Result.DONE;
  }
}
