package dev.weft.internal.call;

/** What the report of a failure needs to know about a call's buffers. */
public final class CallBuffers {
  private CallBuffers() {}

  /** Whether the call overwrites its input. Only reductions do. */
  public static boolean areInPlace(CallArguments call) {
    try {
      if (call.op() == null) {
        return false;
      }
      boolean inPlace = BufferChecks.overlap(call.in(), call.out());
      for (int i = 0; !inPlace && i < call.inBucket().size(); i++) {
        inPlace = BufferChecks.overlap(call.inBucket().get(i), call.outBucket().get(i));
      }
      return inPlace;
    } catch (OutOfMemoryError full) {
      // Only buffers whose addresses overlap need memory to compare.
      return true;
    }
  }

  /** Any thread may ask, but the answer means something only if the call is still running. */
  public static boolean anyClosed(CallArguments call) {
    try {
      boolean closed = BufferChecks.isClosed(call.in()) || BufferChecks.isClosed(call.out());
      for (int i = 0; !closed && i < call.bucketBuffers(); i++) {
        closed = BufferChecks.isClosed(call.bucketBuffer(i));
      }
      return closed;
    } catch (RuntimeException reused) {
      // The call has ended, and the caller is changing its list.
      return false;
    }
  }
}
