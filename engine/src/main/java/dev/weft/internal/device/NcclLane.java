package dev.weft.internal.device;

import dev.weft.internal.os.UninterruptibleWait;
import dev.weft.internal.vote.Vote;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The communicator of one call queue, and the calls that wait for it. Messages have a communicator
 * for each pair and direction, because only two ranks take part in making it, and no other queue
 * may hold theirs up. Only the thread that has the queue's turn may use it, unless a method says
 * otherwise.
 */
final class NcclLane {
  /**
   * The most launches that may wait on the stream. A launch blocks once the driver's queue is full,
   * and a blocked thread could not abort the communicator.
   */
  static final int LAUNCHES_IN_FLIGHT = 256;

  /** How long a failed call waits for the caller's own kernels. */
  private static final long STUCK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  final NcclGroup group;
  final Vote vote;
  final int ordinal;
  final LaunchOrder.Place place;
  private final Queue<NcclLaunch> queued = new ConcurrentLinkedQueue<>();
  private @Nullable NcclCommunicator communicator;
  private boolean connected;
  private boolean released;
  private long releasedAt;
  private long lastLaunched;
  private int inFlight;

  NcclLane(NcclGroup group, Vote vote, int ordinal) {
    this.group = group;
    this.vote = vote;
    this.ordinal = ordinal;
    place = new LaunchOrder.Place(vote.key());
  }

  NcclCommunicator communicator(Gpu gpu) {
    if (communicator == null) {
      communicator = group.owner.newCommunicator(gpu);
    }
    return communicator;
  }

  boolean isConnected() {
    return connected;
  }

  void noteConnected() {
    connected = true;
  }

  /** Lets an asynchronous call launch before its turn. Callers add calls in the queue's order. */
  void queue(NcclLaunch launch) {
    queued.add(launch);
  }

  void noteTurn(NcclLaunch launch) {
    if (queued.peek() == launch) {
      queued.remove();
    }
  }

  void noteLaunched(long number, int launches) {
    lastLaunched = number;
    inFlight += launches;
  }

  void noteCompleted(int launches) {
    inFlight -= launches;
  }

  /**
   * Works on the calls that directly follow those on the GPU, so that it never runs dry between
   * two. Returns whether anything moved.
   */
  boolean launchAhead() {
    boolean moved = false;
    for (NcclLaunch next = queued.peek(); next != null; next = queued.peek()) {
      // A call that has been offered must go on, because its peers count on it.
      if (next.number() != lastLaunched + 1 || (next.isNew() && inFlight >= LAUNCHES_IN_FLIGHT)) {
        break;
      }
      moved |= next.advance();
      if (!next.isLaunched()) {
        break;
      }
      queued.remove();
    }
    return moved;
  }

  /** Starts to free the communicator. Repeating it is harmless. */
  void release(boolean inGoodOrder) {
    if (!released) {
      released = true;
      releasedAt = System.nanoTime();
      group.owner.order.remove(place);
      if (communicator != null) {
        group.owner.release(communicator, inGoodOrder && connected);
      }
    }
  }

  /**
   * After an abort, waits until the launched calls have stopped. Those behind a stuck kernel cannot
   * be taken off the GPU, so the caller's stream is then made to wait for them.
   *
   * @param running whether the caller's earlier work has ended
   */
  void awaitStopped(Gpu gpu, boolean running) {
    long limit = running ? NcclCommunicator.RELEASE_NANOS : STUCK_NANOS;
    if (communicator != null
        && !UninterruptibleWait.await(
            communicator.stopped(), releasedAt + limit - System.nanoTime())) {
      communicator.holdBack(gpu.context(), gpu.stream());
    }
  }
}
