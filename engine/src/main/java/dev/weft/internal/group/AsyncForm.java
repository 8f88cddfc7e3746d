package dev.weft.internal.group;

import dev.weft.Work;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallBuffers;
import dev.weft.internal.call.CallChecks;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.call.Operation;
import dev.weft.internal.failure.GroupHealth;
import java.lang.foreign.MemorySegment;

/** Queues calls for a worker thread. Each call has arguments of its own. */
final class AsyncForm implements CallForm<Work> {
  private final CallQueue collectives;
  private final PointToPointQueues messages;
  private final GroupHealth health;
  private final CallOptions options;

  AsyncForm(
      CallQueue collectives, PointToPointQueues messages, GroupHealth health, CallOptions options) {
    this.collectives = collectives;
    this.messages = messages;
    this.health = health;
    this.options = options;
  }

  @Override
  public CallArguments open() {
    return new CallArguments().with(options);
  }

  @Override
  public Work issue(CallArguments call) {
    return collectives.submit(admit(call.copyLists()));
  }

  @Override
  public Work message(
      Operation operation, MemorySegment in, int destination, MemorySegment out, int source) {
    return messages.submit(admit(open().of(operation, in, out).between(destination, source)));
  }

  private CallArguments admit(CallArguments call) {
    CallChecks.unconfined(call);
    if (health.raised()) {
      collectives.noteRefused(call);
      throw health.refusal(CallBuffers.areInPlace(call));
    }
    return call;
  }
}
