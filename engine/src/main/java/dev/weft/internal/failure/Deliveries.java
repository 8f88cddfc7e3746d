package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.Delivery.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a rank in the job until what it sent has reached its receivers, or it knows what did not. A
 * program that was told of a failure is not told again of what that failure kept from arriving. The
 * coordinator's lock guards the fields.
 */
final class Deliveries {
  private static final int FEW = 64;
  private static final long SHORTEST_ASKING_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long LONGEST_ASKING_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** One link of a group. */
  static final class Entry {
    final GroupRecord record;
    final String group;
    final int peer;
    final Delivery delivery;

    /** How much had been sent when the program last heard of a failure. */
    long sentBeforeFailure;

    Entry(GroupRecord record, String group, int peer, Delivery delivery) {
      this.record = record;
      this.group = group;
      this.peer = peer;
      this.delivery = delivery;
    }
  }

  private final FailureCoordinator coordinator;
  private final List<Entry> entries = new ArrayList<>();
  private int pruneAt = FEW;

  /** The first failure in the job that the program has not heard of. */
  private @Nullable Failure unreported;

  Deliveries(FailureCoordinator coordinator) {
    this.coordinator = coordinator;
  }

  /** Follows a new link. The caller holds no lock, since a transport may take its own. */
  void add(GroupRecord record, String group, int peer, Delivery delivery) {
    List<Entry> closed = new ArrayList<>();
    synchronized (coordinator) {
      entries.add(new Entry(record, group, peer, delivery));
      if (entries.size() <= pruneAt) {
        return;
      }
      for (Entry entry : entries) {
        if (entry.record.closed) {
          closed.add(entry);
        }
      }
    }
    for (Entry entry : closed) {
      long sent = entry.delivery.sent();
      boolean delivered = entry.delivery.status(sent) == Status.DELIVERED;
      synchronized (coordinator) {
        if (delivered || isWrittenOff(entry, sent)) {
          entries.remove(entry);
        }
      }
    }
    synchronized (coordinator) {
      pruneAt = Math.max(FEW, 2 * entries.size());
    }
  }

  void noteFailure(Failure failure) {
    unreported = unreported == null ? failure : unreported;
  }

  @Nullable Failure unreported() {
    return unreported;
  }

  /** The program knows of a failure, or has given a group up. Allocates nothing. */
  void noteReported() {
    unreported = null;
    for (int i = 0; i < entries.size(); i++) {
      entries.get(i).sentBeforeFailure = entries.get(i).delivery.sent();
    }
  }

  /**
   * Waits for all that has been sent so far, and returns the error for what was lost, if any.
   *
   * @param whenSlow runs once, if the wait takes longer than a peer takes to answer
   */
  @Nullable WeftException await(Runnable whenSlow) {
    List<DeliveryWait> waits = begin();
    List<Failure> losses = new ArrayList<>();
    PauseAwareTimer time = new PauseAwareTimer();
    long nextAsking = SHORTEST_ASKING_NANOS;
    boolean slow = false;
    while (true) {
      long now = time.elapsed();
      boolean asking = now >= nextAsking;
      if (asking) {
        nextAsking = now + Math.clamp(now / 4, SHORTEST_ASKING_NANOS, LONGEST_ASKING_NANOS);
      }
      for (int i = waits.size() - 1; i >= 0; i--) {
        if (waits.get(i).isOver(now, asking)) {
          Failure loss = waits.remove(i).loss();
          if (loss != null) {
            losses.addFirst(loss);
          }
        }
      }
      if (waits.isEmpty()) {
        return losses.isEmpty() ? null : summarize(losses);
      }
      if (!slow && now > coordinator.answerNanos) {
        slow = true;
        stopReceiving();
        whenSlow.run();
      }
      time.nap();
    }
  }

  /** A JVM that exits during a call counts as dead, so that call's group has nothing to deliver. */
  private List<DeliveryWait> begin() {
    List<DeliveryWait> waits = new ArrayList<>();
    synchronized (coordinator) {
      for (Entry entry : entries) {
        long sent = entry.delivery.sent();
        GroupHealth open = entry.record.health;
        if (sent > 0 && !isWrittenOff(entry, sent) && (open == null || !open.queues.isBusy())) {
          waits.add(new DeliveryWait(coordinator, entry, sent));
        }
      }
    }
    return waits;
  }

  /** Otherwise two ranks that exit with data for each other would wait for each other. */
  private void stopReceiving() {
    synchronized (coordinator) {
      for (Entry entry : entries) {
        entry.delivery.stopReceiving();
      }
    }
  }

  private static boolean isWrittenOff(Entry entry, long sent) {
    return entry.record.failure != null && entry.sentBeforeFailure == sent;
  }

  private static WeftException summarize(List<Failure> losses) {
    TreeSet<Integer> culprits = new TreeSet<>();
    losses.forEach(loss -> culprits.addAll(loss.culprits()));
    String text = MessageFormats.clauses(losses.stream().map(Failure::message).distinct().toList());
    return new Failure(losses.getFirst().kind(), text, List.copyOf(culprits)).toException(text);
  }
}
