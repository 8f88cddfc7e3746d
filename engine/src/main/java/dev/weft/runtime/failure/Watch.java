package dev.weft.runtime.failure;

import dev.weft.WeftException;
import dev.weft.bootstrap.Job;
import dev.weft.collective.Disagreement;
import dev.weft.runtime.failure.Failure.Kind;
import dev.weft.transport.LinkException;
import dev.weft.transport.Waiter;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Whether one group has failed, and why. */
public final class Watch implements Waiter.Alarm {
  private static final long NOTABLE_PAUSE = TimeUnit.MILLISECONDS.toNanos(500);

  final GroupId group;
  final Ledger ledger;
  final Lines lines;
  final Patrol patrol;

  private final Supervisor supervisor;
  private final Job job;
  private final long[] ancestors;
  private volatile boolean raised;
  private volatile boolean closed;
  private volatile boolean abortedHere;
  private volatile @Nullable Failure failure;
  private volatile String aboutPause = "";
  private @Nullable Failure suspected;
  private long progressAtSuspicion;

  Watch(Supervisor supervisor, Ledger ledger, GroupId group, @Nullable Watch parent) {
    this.supervisor = supervisor;
    this.ledger = ledger;
    this.group = group;
    job = supervisor.job;
    if (parent == null) {
      ancestors = new long[0];
    } else {
      ancestors = Arrays.copyOf(parent.ancestors, parent.ancestors.length + 1);
      ancestors[parent.ancestors.length] = parent.group.id();
    }
    lines = new Lines(group);
    patrol = new Patrol(supervisor, this, group);
  }

  /** Adds the line of the group's collectives. */
  public void observe(Activity collectives) {
    synchronized (supervisor) {
      lines.addCollectives(collectives);
    }
  }

  /** Adds the line of messages to or from a rank of the group. */
  public void observe(Activity messages, int peer, boolean outgoing) {
    synchronized (supervisor) {
      lines.addMessages(messages, peer, outgoing);
    }
  }

  /** Read before every call, and by every waiter. */
  @Override
  public boolean raised() {
    return raised;
  }

  /** The error for a call that finds the alarm already raised. */
  public RuntimeException refusal() {
    Failure known = failure;
    if (closed) {
      return new IllegalStateException("group " + group.name() + " is closed");
    }
    if (known == null) {
      return new Failure(Kind.GIVEN_UP, "", List.of())
          .toException("shrink() was called on group " + group.name() + "; use the new group");
    }
    return exception("group " + group.name() + " failed earlier: ", known);
  }

  /** Raises the alarm for what a call ran into, and returns the error for its caller. */
  public WeftException explain(Throwable symptom, Activity activity) {
    if (failure == null) {
      Failure found = investigate(symptom, activity);
      if (found != null) {
        supervisor.fail(ledger, found);
      }
    }
    WeftException error =
        exception("group " + group.name() + " failed: ", Objects.requireNonNull(failure));
    if (!(symptom instanceof Waiter.GaveUp || symptom instanceof Disagreement)) {
      error.initCause(symptom);
    }
    return error;
  }

  /** Null if another rank's verdict came first. */
  private @Nullable Failure investigate(Throwable symptom, Activity activity) {
    Inquiry inquiry = new Inquiry(supervisor, this, activity);
    return switch (symptom) {
      case LinkException broken -> inquiry.intoBrokenLink(broken);
      case Disagreement disagreement -> inquiry.intoDisagreement(disagreement);
      case Waiter.GaveUp wait ->
          switch (wait.reason()) {
            case TIMEOUT -> inquiry.intoTimeout();
            case INTERRUPT -> own(Kind.ABORT, "was interrupted in a call");
            case ALARM -> own(Kind.GIVEN_UP, "left the group while a call was in progress");
          };
      default -> own(Kind.GIVEN_UP, "could not finish a call: " + symptom);
    };
  }

  /** Fails the group, and those split from it, on every rank. */
  public void abort(String reason) {
    if (!closed) {
      abortedHere = true;
      supervisor.fail(ledger, own(Kind.ABORT, reason));
    }
  }

  /** Raises the alarm, if it is not raised yet, because this rank is about to shrink the group. */
  public void retire() {
    abortedHere = false;
    stopCalls(Departure.Manner.SHRINKING);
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
    synchronized (supervisor) {
      if (!raised && lines.isBusy()) {
        supervisor.fail(ledger, own(Kind.GIVEN_UP, manner.verb + " while a call was in progress"));
      }
      depart(manner);
      raised = true;
    }
  }

  void depart(Departure.Manner manner) {
    if (!raised) {
      ledger.farewell = lines.farewell(manner, cause());
      for (int peer : job.contacts()) {
        if (patrol.isMember(peer)) {
          supervisor.tellFarewell(ledger, peer);
        }
      }
    }
  }

  /** Agrees with the other survivors on who they are. No call is running, and none can start. */
  public List<Integer> agreeOnSurvivors() {
    return new Shrink(supervisor, this).agree();
  }

  /** This rank has left the group, and no call is running. */
  public void close() {
    synchronized (supervisor) {
      ledger.closed = true;
      supervisor.release(this);
    }
  }

  @Nullable Failure failure() {
    return failure;
  }

  /** Whether the caller has closed the group, or aborted it since {@link #retire}. */
  boolean isCalledOff() {
    return closed || abortedHere;
  }

  boolean descendsFrom(long id) {
    return Arrays.stream(ancestors).anyMatch(ancestor -> ancestor == id);
  }

  void raise(Failure verdict) {
    Job.Pause pause = job.lastPause();
    boolean blamed = verdict.blamesUnresponsive() && verdict.culprits().contains(job.rank());
    boolean justWoke = System.nanoTime() - pause.end() < pause.nanos() + job.timeout().toNanos();
    long limit = Math.min(job.timeout().toNanos(), job.liveness().toNanos());
    if (justWoke && pause.nanos() > (blamed ? NOTABLE_PAUSE : Math.max(NOTABLE_PAUSE, limit))) {
      aboutPause =
          "this process (rank "
              + job.rank()
              + ") was itself paused for "
              + Phrases.time(pause.nanos())
              + ", by a signal, garbage collection or swapping"
              + (blamed ? ", so its peers gave up on it: " : "; also, ");
    }
    failure = verdict;
    raised = true;
  }

  /** Notes a failure of any of this rank's groups, which may be why it stops calling this one. */
  void suspect(Failure elsewhere) {
    if (cause() == null) {
      suspected = elsewhere;
      progressAtSuspicion = lines.progress();
    }
  }

  /** The failure elsewhere since which this rank has completed nothing in this group, if any. */
  @Nullable Failure cause() {
    return suspected != null && lines.progress() == progressAtSuspicion ? suspected : null;
  }

  private Failure own(Kind kind, String what) {
    return new Failure(kind, job.name(job.rank()) + " " + what, List.of(job.rank()));
  }

  private WeftException exception(String opening, Failure verdict) {
    String dumps = supervisor.dumps.finishPending();
    return verdict.toException(opening + aboutPause + verdict.message() + ". " + dumps);
  }
}
