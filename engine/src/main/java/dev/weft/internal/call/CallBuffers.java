package dev.weft.internal.call;

import java.lang.foreign.MemorySegment;
import java.util.List;

/** What the report of a failure needs to know about a call's buffers. */
public final class CallBuffers {
  private CallBuffers() {}

  /** Whether the call overwrites its input. Only reductions do. */
  public static boolean areInPlace(CallArguments call) {
    try {
      return call.op() != null
          && (!call.bucket().isEmpty() || BufferChecks.overlap(call.in(), call.out()));
    } catch (OutOfMemoryError full) {
      // Only buffers whose addresses overlap need memory to compare.
      return true;
    }
  }

  /** Any thread may ask, but the answer means something only if the call is still running. */
  public static boolean anyClosed(CallArguments call) {
    List<MemorySegment> bucket = call.bucket();
    try {
      boolean closed = BufferChecks.isClosed(call.in()) || BufferChecks.isClosed(call.out());
      for (int i = 0; !closed && i < bucket.size(); i++) {
        closed = BufferChecks.isClosed(bucket.get(i));
      }
      return closed;
    } catch (RuntimeException reused) {
      // The call has ended, and the caller is changing its list.
      return false;
    }
  }
}
