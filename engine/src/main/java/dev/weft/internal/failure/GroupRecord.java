package dev.weft.internal.failure;

import dev.weft.internal.shrink.Successor;
import dev.weft.internal.shrink.SurvivorAgreement;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a rank has heard of one group. News can come before the rank has made the group, and
 * questions after it has closed it. The coordinator's lock guards it.
 */
final class GroupRecord {
  final long id;
  final Map<Integer, Departure> departures = new HashMap<>();

  /** Set while the group is open here. */
  @Nullable GroupHealth health;

  @Nullable Failure failure;

  /** Kept apart, because aborting a group that has already failed still reaches its subgroups. */
  @Nullable Failure abort;

  /** This rank's own departure, as told to each world rank. */
  @Nullable Farewell farewell;

  /** As of that departure, what {@link QueueInspector#sendingTimeouts} gave. */
  Map<Integer, Long> sendingTimeouts = Map.of();

  @Nullable SurvivorAgreement agreement;

  /** Whether this rank called shrink() and then gave up, and its own error if that was why. */
  boolean gaveUpShrink;

  @Nullable Failure shrinkError;

  /** Which news has been passed on. A full heap can make that take several tries. */
  boolean failureTold;

  boolean abortTold;
  boolean decisionTold;
  boolean successorTold;
  boolean diagnosisBegun;
  boolean closed;

  GroupRecord(long id) {
    this.id = id;
  }

  @Nullable Successor successor() {
    return agreement == null ? null : agreement.decision();
  }
}
