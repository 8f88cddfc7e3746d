package dev.weft.internal.failure;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Lists a rank's running calls for an inquiry. A call explains why the rank is late for another
 * only if it holds up the thread that would make that one.
 */
final class RunningCalls {
  private RunningCalls() {}

  static List<RankStatus.Wait> of(List<GroupHealth> watches) {
    List<RankStatus.Wait> waits = new ArrayList<>();
    for (GroupHealth health : watches) {
      for (QueueInspector.Line line : health.queues.all()) {
        if (!health.raised() && line.activity.begun() > line.activity.completed()) {
          long age = line.look() ? line.age() : -1;
          waits.add(health.queues.waitOf(line.activity, age, freeLanes(line.activity, watches)));
        }
      }
    }
    return waits;
  }

  private static List<Long> freeLanes(QueueStatus running, List<GroupHealth> watches) {
    List<Long> free = new ArrayList<>();
    for (GroupHealth health : watches) {
      boolean collectivesHeld = false;
      boolean messagesHeld = false;
      for (QueueInspector.Line line : health.queues.all()) {
        boolean held = mayHoldUp(running, line.activity.caller());
        boolean collective = line.peer == QueueInspector.EVERYONE;
        collectivesHeld |= held && collective;
        // The thread of a line that is busy has made its call, and is not the one that is missed.
        messagesHeld |= held && (collective || line.turn() == 0);
      }
      if (!collectivesHeld) {
        free.add(health.group.collectiveLane());
      }
      if (!messagesHeld) {
        free.add(health.group.messageLane());
      }
    }
    return free;
  }

  /** A thread that computes or sleeps is held up by nothing. Any other may depend on the call. */
  private static boolean mayHoldUp(QueueStatus running, Thread thread) {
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
