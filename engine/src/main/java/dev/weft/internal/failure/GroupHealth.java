package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.algorithm.SignatureMismatch;
import dev.weft.internal.backend.CommunicatorException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.failure.Failure.Kind;
import dev.weft.internal.metrics.FailureCause;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.shrink.Readiness;
import dev.weft.internal.shrink.Successor;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Waiter;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Whether one group has failed, and why. The methods that fail the group do so even if the heap is
 * full, and those that return an error then return one that was made in advance.
 */
public final class GroupHealth implements Waiter.Alarm {
  private static final long NOTABLE_PAUSE = TimeUnit.MILLISECONDS.toNanos(500);

  private static final String INPUT_GONE =
      "The call was in place, so its input is gone: restore or recompute it before you repeat the call. ";
  private static final String INPUT_INTACT =
      "This in-place call did not start, so its input is intact here, but may be gone on other ranks. ";

  final GroupId group;
  final GroupRecord record;
  final QueueInspector queues;
  final FailureDetector detector;
  final EarlierFailure earlierFailure;

  volatile boolean someoneLeft;

  /** Whether this rank waits in the group's shrink(). */
  volatile boolean shrinking;

  /** Whether the group had stopped when this rank came out of a shrink(). */
  volatile boolean overcome;

  private final FailureCoordinator coordinator;
  private final ControlPlane control;
  private final long[] ancestors;

  private volatile boolean raised;
  private volatile boolean closed;
  private volatile boolean abortedHere;
  private volatile @Nullable Failure failure;
  private volatile String aboutPause = "";

  GroupHealth(
      FailureCoordinator coordinator,
      GroupRecord record,
      GroupId group,
      @Nullable GroupHealth parent) {
    this.coordinator = coordinator;
    this.record = record;
    this.group = group;
    control = coordinator.control;

    if (parent == null) {
      ancestors = new long[0];
    } else {
      ancestors = Arrays.copyOf(parent.ancestors, parent.ancestors.length + 1);
      ancestors[parent.ancestors.length] = parent.group.id();
    }
    someoneLeft = !Collections.disjoint(record.departures.keySet(), group.members());
    queues = new QueueInspector(group);
    earlierFailure = new EarlierFailure(queues);
    detector = new FailureDetector(coordinator, this, group);
  }

  /** Adds the queue of the group's collectives. */
  public void observe(QueueStatus collectives) {
    synchronized (coordinator) {
      queues.addCollectives(collectives);
    }
  }

  /** Adds the queue of messages to or from a rank of the group. */
  public void observe(QueueStatus messages, int peer, boolean outgoing) {
    synchronized (coordinator) {
      queues.addMessages(messages, peer, outgoing);
    }
    int receiver = group.members().get(peer);
    if (outgoing && receiver != control.rank()) {
      // Only its contacts hear that a rank has left.
      control.watch(receiver);
    }
  }

  /** Adds a link to a world rank, whose data must arrive before this rank leaves the job. */
  public void observe(Delivery delivery, int peer) {
    coordinator.deliveries.add(record, group.name(), peer, delivery);
  }

  /** Ends a call that would send to a rank that has left, although the link might take the data. */
  public void checkReceivers(QueueStatus queue, int destination) {
    if (someoneLeft) {
      synchronized (coordinator) {
        if (!queue.isPointToPoint()) {
          record.departures.keySet().forEach(detector::checkDeparted);
        } else if (destination >= 0) {
          detector.checkDeparted(group.members().get(destination));
        }
      }
      if (raised) {
        throw Waiter.GaveUp.alarmed();
      }
    }
  }

  /** Whether a world rank has left the group, or is lost. */
  public boolean hasLeft(int peer) {
    return control.peerState(peer).isLost() || (someoneLeft && hasDeparted(peer));
  }

  boolean hasDeparted(int peer) {
    synchronized (coordinator) {
      return record.departures.containsKey(peer);
    }
  }

  /** Read before every call, and by every waiter. */
  @Override
  public boolean raised() {
    return raised;
  }

  /** The error for a call that finds the alarm already raised. */
  public RuntimeException refusal(boolean inPlace) {
    HeapReserve.makeRoom();
    try {
      Failure known = failure;
      if (closed) {
        return new IllegalStateException("group " + group.name() + " is closed");
      }
      if (known == null) {
        return new Failure(Kind.GIVEN_UP, "", List.of())
            .toException("shrink() was called on group " + group.name() + "; use the new group");
      }
      return exception(" failed earlier: ", known, inPlace ? INPUT_INTACT : "");
    } catch (OutOfMemoryError full) {
      return coordinator.noHeapError;
    }
  }

  /** Raises the alarm for what a call ran into, and returns the error for its caller. */
  public WeftException explain(Throwable symptom, QueueStatus queue, boolean inPlace) {
    HeapReserve.makeRoom();
    if (failure == null) {
      Failure found;
      try {
        found = investigate(symptom, queue);
      } catch (RuntimeException | Error e) {
        found = coordinator.ownError(Kind.GIVEN_UP, e);
      }
      if (found != null) {
        coordinator.conclude(record, found);
        flushAfterShortage(symptom);
      }
    }
    return report(symptom, Objects.requireNonNull(failure), inPlace ? INPUT_GONE : "");
  }

  /** Fails the group for an error of this rank's own outside a running call, such as a shortage. */
  public WeftException giveUp(Throwable error) {
    return giveUp(Kind.GIVEN_UP, error);
  }

  /** The same, if peers may be waiting for this rank in a group that it could not make. */
  public WeftException giveUpWithSubgroups(Throwable error) {
    return giveUp(Kind.ABORT, error);
  }

  private WeftException giveUp(Kind kind, Throwable error) {
    HeapReserve.makeRoom();
    Failure own = coordinator.ownError(kind, error);
    if (!closed) {
      coordinator.fail(record, own);
      flushAfterShortage(error);
    }
    Failure first = failure;
    return report(error, first == null ? own : first, "");
  }

  /** A starved control plane is slow, and the link that breaks next must not be the first news. */
  private void flushAfterShortage(Throwable symptom) {
    if (HeapReserve.isOutOfMemory(symptom)) {
      coordinator.flushNews();
    }
  }

  /** Null if another rank's verdict came first. */
  private @Nullable Failure investigate(Throwable symptom, QueueStatus queue) {
    if (HeapReserve.isOutOfMemory(symptom) || ShortageException.describe(symptom) != null) {
      return coordinator.ownError(Kind.GIVEN_UP, symptom);
    }
    if (queue.hasClosedBuffer()) {
      return closedArena();
    }
    FaultLocator locator = new FaultLocator(coordinator, this, queue);
    return switch (symptom) {
      case LinkException broken -> locator.afterBrokenLink(broken);
      case SignatureMismatch disagreement -> locator.afterMismatch(disagreement);
      case CommunicatorException failed -> locator.afterCommunicatorError(failed);
      case Waiter.GaveUp wait ->
          switch (wait.reason()) {
            case TIMEOUT -> locator.afterTimeout();
            case INTERRUPT -> own(Kind.ABORT, "was interrupted in a call");
            case ALARM -> own(Kind.GIVEN_UP, "left the group while a call was in progress");
          };
      case IllegalStateException unexplained -> locator.afterLocalError(unexplained);
      default -> coordinator.ownError(Kind.GIVEN_UP, symptom);
    };
  }

  /** Fails the group, and those split from it, on every rank. */
  public void abort(String reason) {
    if (!closed) {
      abortedHere = true;
      HeapReserve.makeRoom();
      Failure verdict;
      try {
        verdict = own(Kind.ABORT, reason);
      } catch (OutOfMemoryError full) {
        verdict = coordinator.noHeapAbort;
      }
      coordinator.fail(record, verdict);
      writeOffDeliveries();
    }
  }

  /** Notes that the program is being told of this group's failure, if it has failed. */
  public void noteReported() {
    Failure known = failure;
    if (known != null) {
      coordinator.noteReported(this, known);
    }
  }

  /** Raises the alarm, if it is not raised yet, because this rank is about to shrink the group. */
  public void retire() {
    abortedHere = false;
    stopCalls(Departure.Manner.SHRINKING);
    writeOffDeliveries();
  }

  private void writeOffDeliveries() {
    synchronized (coordinator) {
      coordinator.deliveries.noteReported();
    }
  }

  /**
   * Raises the alarm because the group is being closed: later calls get an IllegalStateException.
   */
  public void refuseAsClosed() {
    closed = true;
    stopCalls(Departure.Manner.CLOSED);
  }

  /** Peers that are finishing a call which this rank has completed go on undisturbed. */
  private void stopCalls(Departure.Manner manner) {
    synchronized (coordinator) {
      try {
        if (!raised && queues.isBusy()) {
          coordinator.fail(
              record, own(Kind.GIVEN_UP, manner.verb + " while a call was in progress"));
        }
        depart(manner);
        if (closed && failure != null && record.successor() == null) {
          passOnProofs();
        }
      } catch (RuntimeException | Error e) {
        coordinator.fail(record, coordinator.ownError(Kind.GIVEN_UP, e));
      }
      raised = true;
    }
  }

  /** Members on other hosts may need this rank's word for a death, to shrink without it. */
  private void passOnProofs() {
    List<Integer> ended = coordinator.exits.proven();
    for (int peer : control.knownPeers()) {
      if (!ended.isEmpty() && detector.isMember(peer)) {
        coordinator.notifier.tellWitnessed(record, peer, ended);
      }
    }
  }

  void depart(Departure.Manner manner) {
    if (!raised) {
      record.sendingTimeouts = queues.sendingTimeouts();
      record.farewell = queues.farewell(manner, earlierFailure.cause());
      for (int peer : control.knownPeers()) {
        if (detector.isMember(peer)) {
          coordinator.notifier.tellFarewell(record, peer);
        }
      }
    }
  }

  /** Agrees with the other survivors on what follows. No call is running, and none can start. */
  public Successor agreeOnSuccessor(Readiness readiness) {
    shrinking = true;
    try {
      return new ShrinkCall(coordinator, this).run(readiness);
    } finally {
      shrinking = false;
    }
  }

  /** The ends of the links that the verdict blames, if it blames links and not ranks. */
  public List<Integer> endsOfBrokenLinks() {
    Failure known = failure;
    return known != null && known.blamesLinks() ? known.culprits() : List.of();
  }

  /** This rank is in the group that follows this one. */
  public void shrunk() {
    coordinator.recovered(record);
  }

  /** Tells the survivors not to count on this rank, and returns the error for its caller. */
  public WeftException giveUpShrink(Throwable error) {
    HeapReserve.makeRoom();
    if (error instanceof WeftException verdict) {
      coordinator.giveUpShrink(record, null);
      return verdict;
    }
    Failure own = coordinator.ownError(Kind.GIVEN_UP, error);
    coordinator.giveUpShrink(record, own);
    flushAfterShortage(error);
    return report(error, own, "");
  }

  /** This rank has left the group, and no call is running. */
  public void close() {
    synchronized (coordinator) {
      record.closed = true;
      coordinator.release(this);
    }
  }

  /** Null unless the group has failed. */
  public @Nullable FailureCause failureCause() {
    Failure known = failure;
    return known == null ? null : known.cause();
  }

  @Nullable Failure failure() {
    return failure;
  }

  /** Whether the caller has closed the group, or aborted it since {@link #retire}. */
  boolean isCalledOff() {
    return closed || abortedHere;
  }

  /** Why a rank gave up one of the groups that this one was split from, or null if it has not. */
  @Nullable Failure givenUpAbove(int rank) {
    for (long ancestor : ancestors) {
      Failure above = coordinator.failureOf(ancestor);
      if (above != null && above.kind() == Kind.GIVEN_UP && above.culprits().contains(rank)) {
        return above;
      }
    }
    return null;
  }

  boolean descendsFrom(long id) {
    for (long ancestor : ancestors) {
      if (ancestor == id) {
        return true;
      }
    }
    return false;
  }

  void raise(Failure verdict) {
    try {
      describePause(verdict);
    } catch (OutOfMemoryError full) {
      // The verdict stands without it.
    }
    if (queues.isBusy()) {
      coordinator.noteReported(this, verdict);
    }
    failure = verdict;
    raised = true;
  }

  Failure closedArena() {
    return own(
        Kind.GIVEN_UP,
        "could not finish a call: the arena of one of its buffers was closed; keep it open until the call has ended");
  }

  private void describePause(Failure verdict) {
    ControlPlane.Pause pause = control.lastPause();
    boolean blamed = verdict.blamesUnresponsive() && verdict.culprits().contains(control.rank());
    boolean justWoke =
        System.nanoTime() - pause.end() < pause.nanos() + control.timeout().toNanos();
    long limit = Math.min(control.timeout().toNanos(), control.liveness().toNanos());
    if (justWoke && pause.nanos() > (blamed ? NOTABLE_PAUSE : Math.max(NOTABLE_PAUSE, limit))) {
      aboutPause =
          "this process (rank "
              + control.rank()
              + ") was itself paused for "
              + MessageFormats.time(pause.nanos())
              + ", by a signal, garbage collection or swapping"
              + (blamed ? ", so its peers gave up on it: " : "; also, ");
    }
  }

  /** What this rank did, which is the first failure's fault if it reacted to one. */
  private Failure own(Kind kind, String what) {
    String deed = control.name(control.rank()) + " " + what;
    Failure cause;
    synchronized (coordinator) {
      cause = earlierFailure.cause();
    }
    if (cause == null) {
      return new Failure(kind, deed, List.of(control.rank()));
    }
    Failure passedOn = cause.behind(deed);
    return kind == Kind.ABORT ? new Failure(kind, passedOn.message(), cause.culprits()) : passedOn;
  }

  private WeftException report(Throwable symptom, Failure verdict, String aboutInput) {
    try {
      WeftException error = exception(" failed: ", verdict, aboutInput);
      if (!(symptom instanceof Waiter.GaveUp || symptom instanceof SignatureMismatch)) {
        error.initCause(symptom);
      }
      return error;
    } catch (RuntimeException | Error e) {
      if (!HeapReserve.isOutOfMemory(e)) {
        throw e;
      }
      return coordinator.noHeapError;
    }
  }

  private WeftException exception(String verb, Failure verdict, String aboutInput) {
    coordinator.noteReported(this, verdict);
    String dumps = coordinator.dumps.finishPending();
    return verdict.toException(
        "group "
            + group.name()
            + verb
            + aboutPause
            + verdict.message()
            + ". "
            + aboutInput
            + dumps);
  }
}
