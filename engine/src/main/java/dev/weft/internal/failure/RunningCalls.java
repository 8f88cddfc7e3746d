package dev.weft.internal.failure;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Lists a rank's running calls for a status query. A call explains why the rank is late for another
 * only if it holds up the thread that would make that one.
 */
final class RunningCalls {
  private RunningCalls() {}

  static List<RankStatus.Wait> of(List<GroupHealth> openGroups) {
    List<RankStatus.Wait> waits = new ArrayList<>();
    for (GroupHealth health : openGroups) {
      for (QueueInspector.Entry queue : health.queues.all()) {
        if (!health.raised() && queue.status.begun() > queue.status.completed()) {
          long age = queue.look() ? queue.age() : -1;
          waits.add(health.queues.waitOf(queue.status, age, freeLanes(queue.status, openGroups)));
        }
      }
    }
    return waits;
  }

  static List<Long> freeLanes(QueueStatus running, List<GroupHealth> openGroups) {
    List<Long> free = new ArrayList<>();
    for (GroupHealth health : openGroups) {
      boolean collectivesHeld = false;
      boolean messagesHeld = false;
      for (QueueInspector.Entry queue : health.queues.all()) {
        boolean held = mayHoldUp(running, queue.status.caller());
        boolean collective = queue.peer == QueueInspector.EVERYONE;
        collectivesHeld |= held && collective;
        // The thread of a queue that is busy has made its call, and is not the one that is missed.
        messagesHeld |= held && (collective || queue.turn() == 0);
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
