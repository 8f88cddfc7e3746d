package dev.weft.internal.recorder;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.call.Operation;
import dev.weft.internal.recorder.dump.GroupState;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Records the calls of one group. Times are readings of {@link System#nanoTime}.
 *
 * <p>Calls may come from several threads, but the caller orders the group's collectives among
 * themselves, and likewise the sends to one peer and the receives from one peer. Each call is ended
 * once, by {@link #completed} or {@link #failed}.
 */
public final class GroupLog implements AutoCloseable {
  private static final int ENQUEUED = 0;
  private static final int STARTED = 1;
  private static final int COMPLETED = 2;
  private static final int P2P = 3;
  private static final int PER_PEER = 4;

  final Recorder recorder;
  final String name;
  final String description;
  final long index;
  final long timeoutMillis;
  private final CallRingBuffer ring;
  private final boolean stacks;
  private final int[] worldRanks;

  /**
   * The latest sequence numbers, then the number of sends and receives for each peer. The stamp of
   * a call's slot publishes them. An atomic array would be slow until it is compiled.
   */
  private final long[] counters;

  GroupLog(
      Recorder recorder,
      long index,
      String name,
      String description,
      int[] worldRanks,
      Duration timeout) {
    this.recorder = recorder;
    this.ring = recorder.ring;
    this.stacks = recorder.stacks;
    this.index = index;
    this.name = name;
    this.description = description;
    this.worldRanks = worldRanks.clone();
    this.timeoutMillis = timeout.toMillis();
    this.counters = new long[PER_PEER + 2 * worldRanks.length];
  }

  /**
   * Records a new call.
   *
   * @param op what is called
   * @param sequence counts from 1, separately for collectives and for point-to-point calls
   * @param type the element type, or null for bytes
   * @param reduceOp the operator, if the call reduces
   * @param rootOrDestination a rank of the group, or -1
   * @param source a rank of the group, or -1
   * @param inBytes the size of the input, or of what is sent
   * @param outBytes the size of the output, or of what is received
   * @param nowNanos the time
   * @param started whether the call runs at once
   * @return the id for the other methods
   */
  public long issue(
      Operation op,
      long sequence,
      @Nullable DType type,
      @Nullable ReduceOp reduceOp,
      int rootOrDestination,
      int source,
      long inBytes,
      long outBytes,
      long nowNanos,
      boolean started) {
    long id = ring.nextId();
    CallSlot slot = ring.claim(id);
    slot.operation = (byte) op.ordinal();
    slot.type = (byte) (type == null ? -1 : type.ordinal());
    slot.reduceOp = (byte) (reduceOp == null ? -1 : reduceOp.ordinal());
    slot.rootOrDestination = rootOrDestination;
    slot.source = source;
    slot.inBytes = inBytes;
    slot.outBytes = outBytes;
    slot.createdAt = nowNanos;
    slot.startedAt = started ? nowNanos : CallSlot.NEVER;
    if (op.isPointToPoint()) {
      numberMessage(slot, op, sequence);
    } else {
      numberCollective(slot, sequence, started);
    }
    describeCaller(slot);
    slot.setRelease(CallSlot.stamp(id, started ? CallSlot.STARTED : CallSlot.SCHEDULED));
    return id;
  }

  /** Adds the label and the timeout of a call that was made through a view. */
  public void describe(long id, CallOptions options) {
    CallSlot slot = options.isPlain() ? null : ring.active(id);
    if (slot != null) {
      slot.options = options;
    }
  }

  /** Notes that a queued call has begun to run. */
  public void started(long id, long nowNanos) {
    CallSlot slot = ring.active(id);
    if (slot != null && CallSlot.phase(slot.get()) == CallSlot.SCHEDULED) {
      slot.startedAt = nowNanos;
      advance(STARTED, slot);
      slot.compareAndSet(
          CallSlot.stamp(id, CallSlot.SCHEDULED), CallSlot.stamp(id, CallSlot.STARTED));
    }
  }

  /** Notes that a call has succeeded. */
  public void completed(long id, long nowNanos) {
    CallSlot slot = ring.active(id);
    if (slot != null) {
      advance(COMPLETED, slot);
      end(slot, id, CallSlot.COMPLETED, nowNanos);
    }
  }

  /** Notes that a call has thrown. */
  public void failed(long id, long nowNanos) {
    CallSlot slot = ring.active(id);
    if (slot != null) {
      end(slot, id, CallSlot.FAILED, nowNanos);
    }
  }

  /**
   * Lets two events tell whether an active call has started or completed, and how long it took.
   * They are polled by each dump and a last time by {@link #completed} or {@link #failed}; once
   * that has returned they may be destroyed.
   */
  public <E> void attach(long id, EventKind<E> kind, E start, E end) {
    CallSlot slot = ring.active(id);
    if (slot != null) {
      slot.events = new EventPair<>(kind, start, end);
    }
  }

  /** Forgets the group, except for as long as the ring holds calls of it. */
  @Override
  public void close() {
    recorder.forget(this);
  }

  GroupState state() {
    VarHandle.acquireFence();
    return new GroupState(
        name,
        description,
        index,
        Arrays.stream(worldRanks).boxed().toList(),
        counters[ENQUEUED],
        counters[STARTED],
        counters[COMPLETED],
        perPeer(0),
        perPeer(1));
  }

  /** This rank's place in the group. */
  int ownRank() {
    for (int i = 0; i < worldRanks.length; i++) {
      if (worldRanks[i] == recorder.rank) {
        return i;
      }
    }
    return -1;
  }

  private void numberCollective(CallSlot slot, long sequence, boolean started) {
    slot.collectiveSequence = sequence;
    slot.p2pSequence = counters[P2P];
    slot.sendIndex = 0;
    slot.receiveIndex = 0;
    counters[ENQUEUED] = sequence;
    if (started) {
      counters[STARTED] = sequence;
    }
  }

  private void numberMessage(CallSlot slot, Operation op, long sequence) {
    slot.collectiveSequence = counters[ENQUEUED];
    slot.p2pSequence = sequence;
    slot.sendIndex = op == Operation.RECV ? 0 : count(slot.rootOrDestination, 0);
    slot.receiveIndex = op == Operation.SEND ? 0 : count(slot.source, 1);
    counters[P2P] = sequence;
  }

  private long count(int peer, int direction) {
    if (peer < 0) {
      return 0;
    }
    int at = PER_PEER + 2 * peer + direction;
    long count = counters[at] + 1;
    counters[at] = count;
    return count;
  }

  private Map<Integer, Long> perPeer(int direction) {
    Map<Integer, Long> counts = new TreeMap<>();
    for (int peer = 0; peer < worldRanks.length; peer++) {
      long count = counters[PER_PEER + 2 * peer + direction];
      if (count > 0) {
        counts.put(peer, count);
      }
    }
    return counts;
  }

  private void advance(int counter, CallSlot slot) {
    if ((slot.sendIndex | slot.receiveIndex) == 0) {
      counters[counter] = slot.collectiveSequence;
    }
  }

  @SuppressWarnings("ReferenceEquality") // Skips the barrier of a store that changes nothing.
  private void describeCaller(CallSlot slot) {
    Thread thread = Thread.currentThread();
    if (slot.thread != thread) {
      slot.thread = thread;
    }
    if (slot.group != this) {
      slot.group = this;
    }
    if (slot.events != null) {
      slot.events = null;
    }
    if (slot.options != null) {
      slot.options = null;
    }
    if (stacks) {
      slot.stack = new Throwable();
    }
    if (Jfr.isInUse()) {
      slot.jfrEvent = CallEvent.beginIfEnabled();
    }
  }

  private void end(CallSlot slot, long id, int phase, long nowNanos) {
    slot.endedAt = nowNanos;
    if (slot.events != null) {
      slot.events.retire(nowNanos);
    }
    if (slot.jfrEvent != null) {
      CallEvent.finish(slot.jfrEvent, slot, this, phase == CallSlot.FAILED);
      slot.jfrEvent = null;
    }
    slot.setRelease(CallSlot.stamp(id, phase));
  }
}
