package dev.weft.internal.transport.emulated;

import dev.weft.internal.transport.verbs.WorkCompletion;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The faults that are planned for a network. Each strikes once. Safe for several threads. */
public final class FaultPlan {
  private static final int COMPLETIONS = -1;

  private static final class Countdown {
    final int rank;

    /** The receiver of the counted messages, or {@link #COMPLETIONS}. */
    final int peer;

    final int status;
    long left;

    Countdown(int rank, int peer, long left, int status) {
      this.rank = rank;
      this.peer = peer;
      this.left = left;
      this.status = status;
    }
  }

  private final List<Countdown> planned = new ArrayList<>();
  private final Set<Integer> starting = new HashSet<>();

  FaultPlan() {}

  /** Loses a message, counted from 0 and from now. */
  public synchronized void dropMessage(int from, int to, long nth) {
    planned.add(new Countdown(from, to, nth, WorkCompletion.RETRIES_EXCEEDED));
  }

  /** Gives a completion, counted from 0 and from now, an error status. */
  public synchronized void failCompletion(int rank, long nth, int status) {
    planned.add(new Countdown(rank, COMPLETIONS, nth, status));
  }

  /** How many faults have yet to strike. */
  public synchronized int pending() {
    return planned.size();
  }

  /** Leaves a rank's traffic uncounted while it tests its cables. */
  public synchronized void setStarting(int rank, boolean isStarting) {
    if (isStarting) {
      starting.add(rank);
    } else {
      starting.remove(rank);
    }
  }

  boolean dropsMessage(int from, int to) {
    return count(from, to) != WorkCompletion.SUCCESS;
  }

  int statusOfCompletion(int rank) {
    return count(rank, COMPLETIONS);
  }

  private synchronized int count(int rank, int peer) {
    int status = WorkCompletion.SUCCESS;
    for (int i = planned.size() - 1; i >= 0 && !starting.contains(rank); i--) {
      Countdown fault = planned.get(i);
      if (fault.rank == rank && fault.peer == peer && fault.left-- == 0) {
        status = planned.remove(i).status;
      }
    }
    return status;
  }
}
