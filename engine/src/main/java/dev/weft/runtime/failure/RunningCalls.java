package dev.weft.runtime.failure;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Lists a rank's running calls for an inquiry. A call explains why the rank is late for another
 * only if it holds up the thread that would make that one.
 */
final class RunningCalls {
  private RunningCalls() {}

  static List<Status.Wait> of(List<Watch> watches) {
    List<Status.Wait> waits = new ArrayList<>();
    for (Watch watch : watches) {
      for (Lines.Line line : watch.lines.all()) {
        if (!watch.raised() && line.activity.begun() > line.activity.completed()) {
          long age = line.look() ? line.age() : -1;
          waits.add(watch.lines.waitOf(line.activity, age, freeLanes(line.activity, watches)));
        }
      }
    }
    return waits;
  }

  private static List<Long> freeLanes(Activity running, List<Watch> watches) {
    List<Long> free = new ArrayList<>();
    for (Watch watch : watches) {
      boolean collectivesHeld = false;
      boolean messagesHeld = false;
      for (Lines.Line line : watch.lines.all()) {
        boolean held = mayHoldUp(running, line.activity.caller());
        boolean collective = line.peer == Lines.EVERYONE;
        collectivesHeld |= held && collective;
        // The thread of a line that is busy has made its call, and is not the one that is missed.
        messagesHeld |= held && (collective || line.turn() == 0);
      }
      if (!collectivesHeld) {
        free.add(watch.group.collectiveLane());
      }
      if (!messagesHeld) {
        free.add(watch.group.messageLane());
      }
    }
    return free;
  }

  /** A thread that computes or sleeps is held up by nothing. Any other may depend on the call. */
  private static boolean mayHoldUp(Activity running, Thread thread) {
    if (thread.equals(running.caller()) && running.isAwaited()) {
      return true;
    }
    return switch (thread.getState()) {
      case RUNNABLE -> false;
      case TIMED_WAITING -> LockSupport.getBlocker(thread) != null;
      default -> true;
    };
  }
}
