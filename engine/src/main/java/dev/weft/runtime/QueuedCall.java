package dev.weft.runtime;

import dev.weft.collective.Call;
import org.jspecify.annotations.Nullable;

/** An asynchronous call. It is allocated before its tickets are taken, so queueing cannot fail. */
final class QueuedCall {
  final Call call;
  final AsyncWork work;

  /** For a sendRecv, the receiving line. */
  final @Nullable Line second;

  long ticket;
  long secondTicket;
  long entry = -1;
  @Nullable DeviceCall device;

  /** What went wrong once the call had its place in the order. It fails the call in its turn. */
  @Nullable Throwable earlyFailure;

  @Nullable QueuedCall next;

  QueuedCall(Call call, AsyncWork work, @Nullable Line second) {
    this.call = call;
    this.work = work;
    this.second = second;
  }
}
