package dev.weft.internal.group;

import static dev.weft.internal.call.CallArguments.NO_RANK;
import static dev.weft.internal.call.Operation.ALL_REDUCE;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.algorithm.TwoRankFastPath;
import dev.weft.internal.backend.BackendCall;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallBuffers;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.failure.QueueStatus;
import dev.weft.internal.metrics.CallCounters;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Calls that run one after another: a group's collectives, or its messages to or from one peer. The
 * queue orders the calls, records them and reports their failures, and a back end carries them out.
 *
 * <p>Each call takes a ticket, which is its place in the order, and has the queue to itself during
 * its turn. A blocking call runs on its caller's thread, and an asynchronous one on the queue's
 * worker.
 */
final class CallQueue implements QueueStatus {
  /** Stands for the recorder's entry of a call that has none yet. */
  static final long NO_ENTRY = -1;

  /** Keeps a call's links from being severed while it runs, and severs them after it failed. */
  interface Guard {
    default void acquire(CallArguments call) {}

    default void release(CallArguments call) {}

    void sever(CallArguments call);
  }

  private final TicketLock ticketLock = new TicketLock();
  private final CallArguments blockingCall = new CallArguments();
  private final SignatureHistory history = new SignatureHistory();
  private final GroupContext context;
  private final QueueWorker worker;
  private final boolean pointToPoint;
  private final BackendSelector backends;
  private final Guard guard;
  private final Waiter waiter;
  private final GroupHealth health;
  private final GroupLog log;
  private final QueueCounters counters;
  private final boolean crowded;
  private final Runnable onInterrupt;
  private final Runnable cutOff = this::cutOff;
  private Thread caller = Thread.currentThread();

  /** The call that has the turn. */
  private CallArguments current = blockingCall;

  private volatile long lastQueued;
  private volatile long lastAwaited;
  private long ticket;
  private long begun;
  private long begunElsewhere;
  private long completed;
  private long failedEntry;

  CallQueue(
      GroupContext context,
      String name,
      boolean pointToPoint,
      BackendSelector backends,
      Waiter waiter,
      QueueCounters counters,
      Guard guard) {
    this.context = context;
    this.pointToPoint = pointToPoint;
    this.backends = backends;
    this.guard = guard;
    this.waiter = waiter;
    this.counters = counters;
    this.health = context.health;
    this.log = context.log;
    this.crowded = context.crowded;
    this.onInterrupt = context.abortOnInterrupt;
    worker = new QueueWorker(this, name);
    waiter.shareCore(crowded);
  }

  /** The caller must enter and leave with it, come what may, or later calls wait for ever. */
  @SuppressWarnings("ReferenceEquality") // Skips the barrier of a store that changes nothing.
  long takeTicket() {
    Thread thread = Thread.currentThread();
    if (caller != thread) {
      caller = thread;
    }
    return ticketLock.takeTicket();
  }

  /** Waits for the caller's turn, and returns the call to fill in. {@link #leave} must follow. */
  CallArguments enter() {
    return enter(takeTicket());
  }

  CallArguments enter(long ticket) {
    if (!ticketLock.isTurnOf(ticket)) {
      ticketLock.awaitTurn(ticket, onInterrupt);
    }
    this.ticket = ticket;
    return blockingCall;
  }

  void leave() {
    blockingCall.clear();
    ticketLock.leave(ticket);
  }

  /** Runs the entered call as the group's next collective, and leaves. */
  void run(CallArguments call) {
    try {
      perform(call, ticket, 0);
    } finally {
      leave();
    }
  }

  /** Runs the entered call as the group's next collective. */
  void perform(CallArguments call) {
    perform(call, ticket, 0);
  }

  /**
   * Runs the entered call, and records it under the given number.
   *
   * @param secondTicket for a sendRecv, the ticket of the receiving queue
   */
  void perform(CallArguments call, long sequence, long secondTicket) {
    if (health.raised()) {
      counters.failed(call.operation());
      throw health.refusal(CallBuffers.areInPlace(call));
    }
    waiter.setOwnTimeout(call.options().timeoutNanos());
    try {
      BackendCall accepted = backends.select(call).accept(call);
      try {
        boolean ready = accepted.isReadyAtOnce();
        long now = System.nanoTime();
        long entry = record(call, sequence, now, ready);
        accepted.attachTo(log, entry);
        if (!ready) {
          accepted.numbered(ticket, secondTicket, false);
          now = awaitReady(call, entry, accepted);
        }
        execute(call, entry, accepted, now);
      } finally {
        accepted.close();
      }
    } catch (Error notRecorded) {
      throw fail(call, NO_ENTRY, notRecorded);
    }
  }

  /**
   * Runs a blocking all-reduce of host memory as the group's next collective. It takes the same
   * steps as {@link #perform}, but records the call while the message is in flight, and fills in
   * the arguments only for a refusal or a failure.
   */
  void runOnFastPath(
      TwoRankFastPath path,
      MemorySegment in,
      MemorySegment out,
      DType type,
      ReduceOp op,
      CallOptions options) {
    long bytes = in.byteSize();
    CallArguments call = enter();
    if (health.raised()) {
      run(call.with(options).of(ALL_REDUCE, in, out).reducing(type, op));
      return;
    }
    long entry = NO_ENTRY;
    try {
      CallLabel label = options.label();
      long stamp =
          CallSignature.labelledStamp(CallSignature.stamp(ticket, ALL_REDUCE, type, op, 0), label);
      long extent = CallSignature.labelledExtent(bytes, label);
      begin(stamp, extent, label);
      long now;
      try {
        path.send(stamp, extent, in, bytes);
      } finally {
        now = System.nanoTime();
        entry = log.issue(ALL_REDUCE, ticket, type, op, NO_RANK, NO_RANK, bytes, bytes, now, true);
        log.describe(entry, options);
      }
      waiter.setOwnTimeout(options.timeoutNanos());
      CallCounters calls = counters.begin(ALL_REDUCE);
      long end = path.finish(in, out, bytes, type, op, now);
      calls.completed(bytes, end - now);
      complete(entry, end);
    } catch (RuntimeException | Error symptom) {
      try {
        throw fail(call.of(ALL_REDUCE, in, out).reducing(type, op), entry, symptom);
      } finally {
        call.clear();
      }
    } finally {
      ticketLock.leave(ticket);
    }
  }

  /** Queues a call as the group's next collective. */
  AsyncWork submit(CallArguments call) {
    return submit(call, null, 0);
  }

  /**
   * Queues a call, which for a sendRecv also takes a turn of the receiving queue. It is recorded
   * under the given number, or under its ticket if that is 0. If this throws, the call has no
   * ticket.
   */
  synchronized AsyncWork submit(CallArguments call, @Nullable CallQueue second, long sequence) {
    QueuedCall queued = new QueuedCall(call, new AsyncWork(context, this), second);
    worker.reserve();
    queued.ticket = takeTicket();
    queued.secondTicket = second == null ? 0 : second.takeTicket();
    queued.work.ticket = queued.ticket;
    lastQueued = queued.ticket;
    try {
      queued.entry =
          record(call, sequence == 0 ? queued.ticket : sequence, System.nanoTime(), false);
      BackendCall accepted = backends.select(call).accept(call);
      queued.accepted = accepted;
      accepted.attachTo(log, queued.entry);
      accepted.numbered(queued.ticket, queued.secondTicket, true);
      queued.work.accepted = accepted;
    } catch (RuntimeException | Error e) {
      queued.earlyFailure = e;
    }
    worker.add(queued);
    return queued.work;
  }

  /** Counts a call that its failed group refused before it had a ticket. */
  void noteRefused(CallArguments call) {
    counters.failed(call.operation());
  }

  void noteAwaited(long queuedTicket) {
    if (queuedTicket > lastAwaited) {
      lastAwaited = queuedTicket;
    }
  }

  /** Notes that the call whose turn it is, which another queue runs, has begun. */
  void noteBegunElsewhere() {
    VarHandle.releaseFence();
    begunElsewhere = ticket;
  }

  /** Like {@link #begun}, but it also counts the receiving half of a sendRecv. */
  long begunAnywhere() {
    long last = Math.max(begun(), begunElsewhere);
    VarHandle.acquireFence();
    return last;
  }

  /** Waits for the calls made so far. They end promptly once the group has failed or closed. */
  void drain() {
    long ticket = ticketLock.takeTicket();
    ticketLock.awaitTurn(ticket, null);
    ticketLock.leave(ticket);
  }

  void stopWorker() {
    worker.stop();
  }

  @Override
  public boolean isPointToPoint() {
    return pointToPoint;
  }

  @Override
  public long begun() {
    VarHandle.acquireFence();
    return begun;
  }

  @Override
  public long completed() {
    VarHandle.acquireFence();
    return completed;
  }

  @Override
  public @Nullable CallSignature signature(long sequence) {
    long last = begun();
    VarHandle.acquireFence();
    return history.get(sequence, last);
  }

  @Override
  public List<CallLabel> recentLabels() {
    VarHandle.acquireFence();
    return history.recentLabels();
  }

  @Override
  public long ownTimeoutNanos() {
    return waiter.ownTimeoutNanos();
  }

  @Override
  public List<Integer> awaitedPeers() {
    return backends.awaitedPeers();
  }

  @Override
  public long issued() {
    return ticketLock.issued();
  }

  @Override
  public long finished() {
    return ticketLock.served();
  }

  @Override
  public List<LinkProgress> flows() {
    return backends.flows();
  }

  @Override
  public Thread caller() {
    VarHandle.acquireFence();
    return caller;
  }

  @Override
  public boolean isAwaited() {
    return issued() != lastQueued || lastAwaited > finished();
  }

  @Override
  public boolean hasClosedBuffer() {
    long call = begun();
    VarHandle.acquireFence();
    // Once the call has ended, its buffers are the caller's to close.
    return CallBuffers.anyClosed(current)
        && begun() == call
        && completed() < call
        && finished() < call;
  }

  private long record(CallArguments call, long sequence, long nowNanos, boolean started) {
    long entry =
        log.issue(
            call.operation(),
            sequence,
            call.type(),
            call.op(),
            call.root(),
            call.source(),
            call.inBytes(),
            call.outBytes(),
            nowNanos,
            started);
    log.describe(entry, call.options());
    return entry;
  }

  /** Runs a call on the worker, and returns its error, if any. */
  @Nullable RuntimeException runQueued(QueuedCall queued) {
    CallQueue second = queued.second;
    enter(queued.ticket);
    if (second != null) {
      second.enter(queued.secondTicket);
    }
    current = queued.call;
    try {
      executeQueued(queued);
      return null;
    } catch (RuntimeException failure) {
      return failure;
    } catch (Error e) {
      return fail(queued.call, queued.entry, e);
    } finally {
      current = blockingCall;
      waiter.shareCore(crowded);
      if (second != null) {
        second.leave();
        second.ticketLock.wakeWaiters();
      }
      leave();
      ticketLock.wakeWaiters();
    }
  }

  private void executeQueued(QueuedCall queued) {
    BackendCall accepted = queued.accepted;
    try {
      if (queued.earlyFailure != null) {
        throw fail(queued.call, queued.entry, queued.earlyFailure);
      }
      if (health.raised()) {
        if (accepted != null && accepted.mayHaveWritten()) {
          throw fail(queued.call, queued.entry, Waiter.GaveUp.alarmed());
        }
        log.failed(queued.entry, System.nanoTime());
        counters.failed(queued.call.operation());
        throw health.refusal(CallBuffers.areInPlace(queued.call));
      }
      // The caller is computing meanwhile, probably on this core.
      waiter.shareCore(true);
      waiter.setOwnTimeout(queued.call.options().timeoutNanos());
      long now = awaitReady(queued.call, queued.entry, Objects.requireNonNull(accepted));
      execute(queued.call, queued.entry, accepted, now);
    } finally {
      if (accepted != null) {
        accepted.close();
      }
    }
  }

  /**
   * Returns the time at which the call is ready. It has not begun meanwhile, so a peer that times
   * out finds this rank missing from it.
   */
  private long awaitReady(CallArguments call, long entry, BackendCall accepted) {
    try {
      accepted.awaitReady();
    } catch (RuntimeException | Error symptom) {
      throw fail(call, entry, symptom);
    }
    long now = System.nanoTime();
    log.started(entry, now);
    return now;
  }

  private void execute(CallArguments call, long entry, BackendCall accepted, long startNanos) {
    begin(call.stamp(ticket), call.extent(), call.options().label());
    CallCounters calls = counters.begin(call.operation());
    try {
      health.checkReceivers(this, call.root());
      guard.acquire(call);
      try {
        accepted.enqueue(call, ticket);
        accepted.awaitCompletion();
      } finally {
        guard.release(call);
      }
    } catch (RuntimeException | Error symptom) {
      throw fail(call, entry, symptom);
    }
    long end = System.nanoTime();
    calls.completed(Math.max(call.inBytes(), call.outBytes()), end - startNanos);
    complete(entry, end);
  }

  /** Publishes the signature of the call that has the turn, for peers that look for a culprit. */
  private void begin(long stamp, long extent, CallLabel label) {
    history.put(ticket, stamp, extent, label);
    VarHandle.releaseFence();
    begun = ticket;
  }

  private void complete(long entry, long nowNanos) {
    completed = ticket;
    log.completed(entry, nowNanos);
  }

  /** Finds the culprit first, since a severed link would make this rank look like one. */
  private WeftException fail(CallArguments call, long entry, Throwable symptom) {
    counters.failed(call.operation());
    HeapReserve.makeRoom();
    try {
      return health.explain(symptom, this, CallBuffers.areInPlace(call));
    } finally {
      failedEntry = entry;
      HeapReserve.insist(cutOff);
    }
  }

  private void cutOff() {
    guard.sever(current);
    backends.cutOffPeers();
    log.failed(failedEntry, System.nanoTime());
  }
}
