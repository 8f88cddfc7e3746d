package dev.weft.internal.device;

import dev.weft.internal.backend.BackendCall;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.transport.Waiter;
import dev.weft.internal.vote.Vote;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/**
 * A call that this rank offers to NCCL, and stages unless all ranks do. It has one launch, or for a
 * sendRecv one for each direction. It keeps its queue's turn until the GPU has finished, so that
 * failures are found as for any call, and meanwhile launches the calls that follow.
 */
final class NcclCall implements BackendCall {
  private final NcclBackend backend;
  private final CallArguments call;
  private final StagedCall staged;
  private final GpuCall main;
  private final Waiter waiter;
  private final List<NcclLaunch> launches = new ArrayList<>(2);

  /** Opens once the call is on the GPU, is known to be staged, or has ended. */
  private final CountDownLatch decided = new CountDownLatch(1);

  private boolean enteredContext;
  private boolean completed;

  // Guarded by this.
  private boolean onStream;

  /** The staged call holds the memory and the events, whichever path is taken. */
  NcclCall(
      NcclBackend backend,
      CallArguments call,
      StagedCall staged,
      List<NcclLane> lanes,
      Waiter waiter) {
    this.backend = backend;
    this.call = call;
    this.staged = staged;
    this.waiter = waiter;
    main = staged.first();
    for (NcclLane lane : lanes) {
      launches.add(new NcclLaunch(this, lane, call, lanes.size() == 1 ? main : staged.addEvents()));
    }
  }

  @Override
  public boolean isReadyAtOnce() {
    return false;
  }

  @Override
  public void attachTo(GroupLog log, long entry) {
    staged.attachTo(log, entry);
  }

  @Override
  public void numbered(long ticket, long secondTicket, boolean queued) {
    launches.getFirst().setNumber(ticket);
    if (isTwoWay()) {
      launches.getLast().setNumber(secondTicket);
    } else if (queued) {
      launches.getFirst().lane.queue(launches.getFirst());
    }
  }

  @Override
  public boolean mayHaveWritten() {
    return launches.getFirst().hasBegunToLaunch() || launches.getLast().hasBegunToLaunch();
  }

  /** The vote and the launch do not wait for the caller's stream, but peers see the call later. */
  @Override
  public void awaitReady() {
    NcclLaunch first = launches.getFirst();
    first.lane.noteTurn(first);
    enteredContext = main.gpu().context().enter();
    waiter.progressed();
    advance();
    // A call that has ended was ready.
    while (!(first.isLaunched() && first.isComplete()) && !staged.isReady()) {
      staged.idleUntilReady();
      advance();
    }
    waiter.progressed();
    if (isTwoWay() || first.isStaged()) {
      main.recordStart();
    }
    for (NcclLaunch launch : launches) {
      launch.markStarted();
    }
  }

  @Override
  public void enqueue(CallArguments arguments, long sequence) {
    backend.noteRunning(this);
    while (!isDecided()) {
      waiter.idle();
      advance();
    }
    NcclLaunch first = launches.getFirst();
    NcclLaunch last = launches.getLast();
    if (!first.isStaged() && !last.isStaged()) {
      main.gpu().notePath(Gpu.NCCL_PATH);
      return;
    }
    String reason = (first.isStaged() ? first : last).whyStaged();
    main.gpu().notePath(Gpu.STAGED_PATH + reason);
    staged.awaitStart();
    staged.enqueue(first.isStaged() == last.isStaged() ? call : oneWay(first.isStaged()), sequence);
    // A mismatch is the better error, and a rank that only sends leaves it for its peers to find.
    boolean mismatched = first.isMismatched() || last.isMismatched();
    if (first.lane.group.required && !mismatched && call.inBytes() + call.outBytes() > 0) {
      throw NcclBackend.refusal(reason);
    }
  }

  @Override
  public void awaitCompletion() {
    for (NcclLaunch launch : launches) {
      if (launch.isLaunched()) {
        while (!launch.isComplete()) {
          launchAhead();
          waiter.idle();
        }
        launch.noteCompleted();
      }
    }
    if (isTwoWay()) {
      main.recordEnd();
    }
    if (isTwoWay() || launches.getFirst().isStaged()) {
      staged.awaitCompletion();
    } else {
      staged.noteCompleted();
    }
    completed = true;
  }

  @Override
  public void close() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      synchronized (this) {
        onStream = false;
      }
      if (enteredContext) {
        cleanup.run(main.gpu().context()::leave);
      }
      if (!completed) {
        abort();
      }
    } catch (RuntimeException e) {
      StagedCall.warnAfterFailure(e);
    } finally {
      backend.noteRunning(null);
      staged.close();
      decided.countDown();
    }
  }

  /** The group ranks that the call waits for, as far as that is known. Any thread may ask. */
  List<Integer> awaitedPeers() {
    List<Integer> peers = new ArrayList<>();
    for (NcclLaunch launch : launches) {
      Vote vote = launch.lane.vote;
      if (call.operation().isPointToPoint()) {
        if (!launch.isStaged() && !launch.events.end().isKnownReached()) {
          peers.add(vote.rankAt(1 - vote.place()));
        }
      } else if (!launch.isLaunched()) {
        int awaited = vote.awaited();
        if (awaited != Vote.NOBODY) {
          peers.add(awaited);
        }
      }
    }
    return peers;
  }

  /**
   * Waits until the call is launched, and makes a GPU's stream wait for its end. Returns false if
   * the call is staged or has ended, so that there is nothing for a stream to wait for.
   */
  boolean holdBack(Gpu gpu) throws InterruptedException {
    decided.await();
    synchronized (this) {
      for (int i = 0; onStream && i < launches.size(); i++) {
        launches.get(i).events.end().holdBack(gpu.context(), gpu.stream());
      }
      return onStream;
    }
  }

  void holdBackUntilReady(NcclCommunicator communicator) {
    staged.holdBackUntilReady(communicator.context(), communicator.stream());
  }

  void noteDecided() {
    if (isDecided()) {
      synchronized (this) {
        onStream = launches.getFirst().isLaunched() && launches.getLast().isLaunched();
      }
      decided.countDown();
    }
  }

  private boolean isTwoWay() {
    return launches.size() == 2;
  }

  private boolean isDecided() {
    for (NcclLaunch launch : launches) {
      if (!launch.isLaunched() && !launch.isStaged()) {
        return false;
      }
    }
    return true;
  }

  private void advance() {
    for (NcclLaunch launch : launches) {
      if (launch.advance()) {
        waiter.progressed();
      } else if (launch.isLaunched() && isTwoWay()) {
        // Its peer is no longer awaited once it has ended.
        var unused = launch.isComplete();
      }
    }
    if (isTwoWay()) {
      // The peer may need the staged half before it makes the call that the other half waits for.
      for (int i = 0; i < 2; i++) {
        if (launches.get(i).isStaged()) {
          launches.get(1 - i).retract(launches.get(i).whyStaged());
        }
      }
    }
    launchAhead();
  }

  private void launchAhead() {
    if (!isTwoWay() && launches.getFirst().lane.launchAhead()) {
      waiter.hurry();
    }
  }

  private CallArguments oneWay(boolean sends) {
    CallArguments half = new CallArguments().with(call.options());
    return sends
        ? half.of(Operation.SEND, call.in(), MemorySegment.NULL)
            .between(call.root(), CallArguments.NO_RANK)
        : half.of(Operation.RECV, MemorySegment.NULL, call.out())
            .between(CallArguments.NO_RANK, call.source());
  }

  private void abort() {
    for (NcclLaunch launch : launches) {
      launch.lane.release(false);
    }
    for (NcclLaunch launch : launches) {
      if (launch.hasBegunToLaunch()) {
        launch.lane.awaitStopped(main.gpu(), staged.isReadyOrBroken());
      }
    }
  }
}
