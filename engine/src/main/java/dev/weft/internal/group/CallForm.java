package dev.weft.internal.group;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;

/**
 * All that differs between the blocking and the asynchronous form of a call whose arguments have
 * been checked.
 *
 * @param <R> what the caller gets back
 */
interface CallForm<R> {
  /**
   * Returns empty arguments for a collective. {@link #issue} must follow, and nothing in between
   * may throw or allocate, because the call may already have its turn.
   */
  CallArguments open();

  /** Runs or queues the collective whose arguments came from {@link #open}. */
  R issue(CallArguments call);

  /** Runs or queues a message. A side that is absent has {@link CallArguments#NO_RANK}. */
  R message(Operation operation, MemorySegment in, int destination, MemorySegment out, int source);

  /** Runs or queues an all-reduce, for which a form may have a shorter path. */
  default R allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    return issue(open().of(Operation.ALL_REDUCE, in, out).reducing(type, op));
  }
}
