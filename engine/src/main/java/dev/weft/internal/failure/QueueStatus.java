package dev.weft.internal.failure;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one call queue is doing. Any thread may ask, and gets a recent answer. */
public interface QueueStatus {
  /** Whether this queue carries messages to or from one peer, and not the group's collectives. */
  boolean isPointToPoint();

  /** The sequence number of the last call that began to run; 0 before the first. */
  long begun();

  /** The sequence number of the last call that completed. */
  long completed();

  /** The signature of one of the last few calls that began, or null if it is not kept. */
  @Nullable CallSignature signature(long sequence);

  /** The last few labels that calls have had, however many calls had each. */
  List<CallLabel> recentLabels();

  /** The timeout that the latest call got from a view, or 0 if it has the job's. */
  long ownTimeoutNanos();

  /** The group ranks that the running call needs something from. */
  List<Integer> awaitedPeers();

  /** How many calls have been made, whether they have begun to run or not. */
  long issued();

  /** How many calls have given up their turn. */
  long finished();

  /** The traffic with each group rank that this queue has used. */
  List<LinkProgress> flows();

  /** The thread that made the latest call, or else the queue. */
  Thread caller();

  /** Whether a thread waits for the running call, which an asynchronous one need not have. */
  boolean isAwaited();

  /** Whether the arena of one of the running call's buffers has been closed. */
  boolean hasClosedBuffer();
}
