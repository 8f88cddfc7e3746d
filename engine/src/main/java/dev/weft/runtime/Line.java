package dev.weft.runtime;

import static dev.weft.collective.Call.NO_RANK;
import static dev.weft.recorder.Operation.ALL_REDUCE;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.collective.Call;
import dev.weft.collective.Flow;
import dev.weft.collective.Signature;
import dev.weft.collective.Sliced;
import dev.weft.collective.TinyPair;
import dev.weft.memory.Accelerators;
import dev.weft.recorder.GroupLog;
import dev.weft.runtime.failure.Activity;
import dev.weft.runtime.failure.Watch;
import dev.weft.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Calls that run one after another: a group's collectives, or its messages to or from one peer. A
 * blocking call runs on its caller's thread, and an asynchronous one on the line's worker.
 */
final class Line implements Activity {
  private static final int HISTORY = 64;
  private static final long WORKER_IDLE_SECONDS = 5;

  /** Keeps others off a call's links while it runs, and breaks them after it failed. */
  interface Guard {
    default void acquire(Call call) {}

    default void release(Call call) {}

    void sever(Call call);
  }

  private final Turnstile turnstile = new Turnstile();
  private final Call blockingCall = new Call();
  private final long[] history = new long[2 * HISTORY];
  private final String name;
  private final boolean pointToPoint;
  private final Sliced algorithms;
  private final Guard guard;
  private final Waiter waiter;
  private final Watch watch;
  private final GroupLog log;
  private final boolean crowded;
  private final Runnable onInterrupt;
  private @Nullable ExecutorService worker;
  private @Nullable StagedRun staged;
  private long ticket;
  private long begun;
  private long completed;

  Line(
      GroupCore core,
      String name,
      boolean pointToPoint,
      Sliced algorithms,
      Waiter waiter,
      Guard guard) {
    this.name = name;
    this.pointToPoint = pointToPoint;
    this.algorithms = algorithms;
    this.guard = guard;
    this.waiter = waiter;
    this.watch = core.watch;
    this.log = core.log;
    this.crowded = core.crowded;
    this.onInterrupt = core.abortOnInterrupt;
    waiter.shareCore(crowded);
  }

  long takeTicket() {
    return turnstile.takeTicket();
  }

  /** Waits for the caller's turn, and returns the call to fill in. {@link #leave} must follow. */
  Call enter() {
    return enter(turnstile.takeTicket());
  }

  Call enter(long ticket) {
    if (!turnstile.isTurnOf(ticket)) {
      turnstile.awaitTurn(ticket, onInterrupt);
    }
    this.ticket = ticket;
    return blockingCall;
  }

  void leave() {
    blockingCall.clear();
    turnstile.leave(ticket);
  }

  /** Runs the entered call as the group's next collective, and leaves. */
  void run(Call call) {
    try {
      perform(call, ticket);
    } finally {
      leave();
    }
  }

  /** Runs the entered call as the group's next collective. */
  void perform(Call call) {
    perform(call, ticket);
  }

  /** Runs the entered call, and records it under the given number. */
  void perform(Call call, long sequence) {
    if (watch.raised()) {
      throw watch.refusal();
    }
    if (Accelerators.inUse() && performOnDevice(call, sequence)) {
      return;
    }
    execute(call, record(call, sequence, true), null);
  }

  /** Runs a blocking all-reduce of host memory as the group's next collective. */
  void runTiny(TinyPair pair, MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    long bytes = in.byteSize();
    Call call = enter();
    try {
      if (watch.raised()) {
        throw watch.refusal();
      }
      long stamp = Signature.stamp(ticket, ALL_REDUCE, type, op, 0);
      begin(stamp, bytes);
      long entry = -1;
      try {
        long now;
        try {
          pair.send(stamp, in, bytes);
        } finally {
          now = System.nanoTime();
          entry =
              log.issue(ALL_REDUCE, ticket, type, op, NO_RANK, NO_RANK, bytes, bytes, now, true);
        }
        now = pair.finish(in, out, bytes, type, op, now);
        completed = ticket;
        log.completed(entry, now);
      } catch (RuntimeException | Error symptom) {
        throw fail(call, entry, symptom);
      }
    } finally {
      turnstile.leave(ticket);
    }
  }

  /** Queues a call as the group's next collective. */
  synchronized AsyncWork submit(Call call) {
    long ticket = turnstile.takeTicket();
    return submit(call, ticket, ticket, null, 0);
  }

  /**
   * Queues a call whose ticket the caller has taken, and for a sendRecv also the ticket of the
   * receiving line. Calls must be submitted in the order of their tickets.
   */
  synchronized AsyncWork submit(
      Call call, long ticket, long sequence, @Nullable Line second, long secondTicket) {
    AsyncWork work = new AsyncWork(onInterrupt);
    long entry = record(call, sequence, false);
    DeviceCall device = Accelerators.inUse() ? DeviceCall.of(call) : null;
    if (device != null) {
      device.attachTo(log, entry);
    }
    worker()
        .execute(() -> work.finish(runQueued(call, entry, device, ticket, second, secondTicket)));
    return work;
  }

  /** Waits for the calls made so far. They end promptly once the alarm is raised. */
  void drain() {
    long ticket = turnstile.takeTicket();
    turnstile.awaitTurn(ticket, () -> {});
    turnstile.leave(ticket);
  }

  synchronized void stopWorker() {
    if (worker != null) {
      worker.shutdown();
      worker = null;
    }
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
  public @Nullable Signature signature(long sequence) {
    long last = begun();
    VarHandle.acquireFence();
    if (sequence < 1 || sequence > last || sequence <= last - HISTORY + 1) {
      return null;
    }
    return new Signature(history[slot(sequence)], history[slot(sequence) + 1]);
  }

  @Override
  public List<Integer> awaitedPeers() {
    return algorithms.awaitedPeers();
  }

  @Override
  public long issued() {
    return turnstile.issued();
  }

  @Override
  public long finished() {
    return turnstile.served();
  }

  @Override
  public List<Flow> flows() {
    return algorithms.flows();
  }

  private long record(Call call, long sequence, boolean started) {
    return log.issue(
        call.operation(),
        sequence,
        call.type(),
        call.op(),
        call.root(),
        call.source(),
        call.inBytes(),
        call.outBytes(),
        System.nanoTime(),
        started);
  }

  /** Returns false, having done nothing, if no buffer is CUDA memory. */
  private boolean performOnDevice(Call call, long sequence) {
    DeviceCall device = DeviceCall.of(call);
    if (device == null) {
      return false;
    }
    try {
      long entry = record(call, sequence, false);
      device.attachTo(log, entry);
      execute(call, entry, device);
    } finally {
      device.close();
    }
    return true;
  }

  private @Nullable RuntimeException runQueued(
      Call call,
      long entry,
      @Nullable DeviceCall device,
      long ticket,
      @Nullable Line second,
      long secondTicket) {
    enter(ticket);
    if (second != null) {
      second.enter(secondTicket);
    }
    try {
      if (watch.raised()) {
        log.failed(entry, System.nanoTime());
        return watch.refusal();
      }
      if (device == null) {
        log.started(entry, System.nanoTime());
      }
      // The caller is computing meanwhile, probably on this core.
      waiter.shareCore(true);
      execute(call, entry, device);
      return null;
    } catch (RuntimeException failure) {
      return failure;
    } finally {
      if (device != null) {
        device.close();
      }
      waiter.shareCore(crowded);
      if (second != null) {
        second.leave();
        second.turnstile.wakeWaiters();
      }
      leave();
      turnstile.wakeWaiters();
    }
  }

  private void begin(long stamp, long extent) {
    history[slot(ticket)] = stamp;
    history[slot(ticket) + 1] = extent;
    VarHandle.releaseFence();
    begun = ticket;
  }

  private void execute(Call call, long entry, @Nullable DeviceCall device) {
    if (device != null) {
      awaitStreams(call, entry, device);
    }
    begin(call.stamp(ticket), call.extent());
    try {
      guard.acquire(call);
      try {
        if (device == null) {
          algorithms.run(call, ticket);
        } else {
          device.run(call, ticket, algorithms, staged(), waiter);
        }
      } finally {
        guard.release(call);
      }
    } catch (RuntimeException | Error symptom) {
      throw fail(call, entry, symptom);
    }
    completed = ticket;
    log.completed(entry, System.nanoTime());
  }

  /** The call has not begun meanwhile, so a peer that times out finds this rank missing from it. */
  private void awaitStreams(Call call, long entry, DeviceCall device) {
    try {
      device.awaitStreams(waiter);
    } catch (RuntimeException | Error symptom) {
      throw fail(call, entry, symptom);
    }
    log.started(entry, System.nanoTime());
  }

  private StagedRun staged() {
    if (staged == null) {
      staged = new StagedRun(algorithms, waiter);
    }
    return staged;
  }

  /** Finds the culprit first, since a severed link would make this rank look like one. */
  private WeftException fail(Call call, long entry, Throwable symptom) {
    try {
      return watch.explain(symptom, this);
    } finally {
      guard.sever(call);
      algorithms.cutOffPeers();
      log.failed(entry, System.nanoTime());
    }
  }

  private ExecutorService worker() {
    if (worker == null) {
      ThreadPoolExecutor pool =
          new ThreadPoolExecutor(
              1,
              1,
              WORKER_IDLE_SECONDS,
              TimeUnit.SECONDS,
              new LinkedBlockingQueue<>(),
              Thread.ofPlatform().daemon().name(name).factory());
      pool.allowCoreThreadTimeOut(true);
      worker = pool;
    }
    return worker;
  }

  private static int slot(long sequence) {
    return 2 * (int) (sequence & (HISTORY - 1));
  }
}
