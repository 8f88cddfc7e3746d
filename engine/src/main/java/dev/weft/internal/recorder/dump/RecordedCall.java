package dev.weft.internal.recorder.dump;

import java.util.List;

/**
 * One entry of a dump. Times are nanoseconds since the Unix epoch, and 0 if unknown; the duration
 * is -1 if unknown. The indexes count, from 1, the sends to the call's destination and the receives
 * from its source; they are 0 in PyTorch's dumps.
 */
public record RecordedCall(
    long recordId,
    Caller caller,
    long collectiveSequence,
    long p2pSequence,
    RecordedArguments signature,
    CallState state,
    long createdAt,
    long startedAt,
    long endedAt,
    long durationNanos,
    long sendIndex,
    long receiveIndex,
    List<StackFrame> frames) {

  public String group() {
    return caller.group();
  }

  /** The number among the group's collectives, or among its sends and receives. */
  public long sequence() {
    return signature.isP2p() ? p2pSequence : collectiveSequence;
  }

  /** The same call as it was recorded when it was made. */
  public RecordedCall asScheduled() {
    return new RecordedCall(
        recordId,
        caller,
        collectiveSequence,
        p2pSequence,
        signature,
        CallState.SCHEDULED,
        createdAt,
        0,
        0,
        -1,
        sendIndex,
        receiveIndex,
        frames);
  }
}
