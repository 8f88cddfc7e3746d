package dev.weft.internal.group;

import dev.weft.internal.backend.BackendCall;
import dev.weft.internal.call.CallArguments;
import org.jspecify.annotations.Nullable;

/** An asynchronous call. It is allocated before its tickets are taken, so queueing cannot fail. */
final class QueuedCall {
  final CallArguments call;
  final AsyncWork work;

  /** For a sendRecv, the receiving queue. */
  final @Nullable CallQueue second;

  long ticket;
  long secondTicket;
  long entry = CallQueue.NO_ENTRY;

  /** Null only after an early failure. */
  @Nullable BackendCall accepted;

  /** What went wrong once the call had its place in the order. It fails the call in its turn. */
  @Nullable Throwable earlyFailure;

  @Nullable QueuedCall next;

  QueuedCall(CallArguments call, AsyncWork work, @Nullable CallQueue second) {
    this.call = call;
    this.work = work;
    this.second = second;
  }
}
