package dev.weft.runtime.failure;

import dev.weft.CallMismatchException;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.bootstrap.Job;
import dev.weft.collective.Disagreement;
import dev.weft.recorder.Recorder;
import dev.weft.transport.LinkException;
import dev.weft.transport.Waiter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Whether one group has failed, and why. */
public final class Watch implements Waiter.Alarm {
  private final GroupId group;
  private final Job job;
  private final Recorder recorder;
  private volatile @Nullable WeftException failure;
  private volatile boolean closed;

  Watch(GroupId group, Job job, Recorder recorder) {
    this.group = group;
    this.job = job;
    this.recorder = recorder;
  }

  /** Adds one of the group's lines of calls. */
  public void observe(Activity activity) {}

  /** Read before every call, and by every waiter. */
  @Override
  public boolean raised() {
    return failure != null || closed;
  }

  /** The error for a call that finds the alarm already raised. */
  public RuntimeException refusal() {
    if (closed) {
      return new IllegalStateException("group " + group.name() + " is closed");
    }
    return new WeftException("the group failed earlier: " + failure, List.of());
  }

  /** Raises the alarm for what a call ran into, and returns the error for its caller. */
  public synchronized WeftException explain(Throwable symptom, Activity activity) {
    WeftException known = failure;
    if (known == null) {
      String dump = recorder.dumpOnFailure(symptom.toString());
      List<Integer> awaited = activity.awaitedPeers().stream().map(group.members()::get).toList();
      known =
          switch (symptom) {
            case LinkException e -> new PeerLostException(e.getMessage() + dump, List.of(e.peer()));
            case Disagreement e ->
                new CallMismatchException(
                    "a peer called "
                        + e.theirs().describe()
                        + ", sending "
                        + e.sentBytes()
                        + " bytes for "
                        + e.expectedBytes(),
                    List.of(group.members().get(e.peer())));
            case Waiter.GaveUp e when e.reason() == Waiter.Reason.TIMEOUT ->
                new WeftTimeoutException("timed out waiting for " + awaited + dump, awaited);
            default -> new GroupAbortedException(symptom + dump, List.of(job.rank()));
          };
      known.initCause(symptom);
      failure = known;
    }
    return known;
  }

  /** Fails the group, and those split from it, on every rank. */
  public synchronized void abort(String reason) {
    if (failure == null) {
      failure = new GroupAbortedException(reason, List.of(job.rank()));
    }
  }

  /** Raises the alarm, if it is not raised yet, because this rank is about to shrink the group. */
  public void retire() {
    abort("called shrink()");
  }

  /** Raises the alarm on this rank alone: later calls get an IllegalStateException. */
  public void refuseAsClosed() {
    closed = true;
  }

  /** Agrees with the other survivors on who they are. No call is running, and none can start. */
  public List<Integer> agreeOnSurvivors() {
    throw new UnsupportedOperationException("shrink");
  }

  /** This rank has left the group, and no call is running. */
  public void close() {}
}
