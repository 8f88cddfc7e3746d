package dev.weft.cli.analysis;

import java.util.List;

/** Where each member of a group stands in the group's collectives. */
public final class GroupProgress {
  private final GroupCalls group;
  private final long stalledAt;

  GroupProgress(GroupCalls group, long stalledAt) {
    this.group = group;
    this.stalledAt = stalledAt;
  }

  public String name() {
    return group.name;
  }

  public String description() {
    return group.description;
  }

  /** World ranks in the group's order. If no dump lists them, those seen to take part. */
  public List<Integer> members() {
    return group.members();
  }

  /** The number of the first collective that is at fault or held up, or 0 if none is. */
  public long stalledAt() {
    return stalledAt;
  }

  /** The lowest number of a collective in any dump, or 1 if there is none. */
  public long first() {
    return group.rounds.isEmpty() ? 1 : group.rounds.firstKey();
  }

  /** The highest number of a collective in any dump, or 0 if there is none. */
  public long last() {
    return group.rounds.isEmpty() ? 0 : group.rounds.lastKey();
  }

  /** The operation of a collective, which is empty if no dump holds it. */
  public String operation(long sequence) {
    Round round = group.rounds.get(sequence);
    return round == null ? "" : round.call(0).signature().operation();
  }

  public CallProgress progress(int rank, long sequence) {
    Round round = group.rounds.get(sequence);
    RankCall part = round == null ? null : round.partOf(rank);
    if (part == null) {
      return group.progressWithoutEntry(rank, sequence);
    }
    return switch (part.state()) {
      case COMPLETED, RETIRED -> CallProgress.FINISHED;
      case FAILED -> CallProgress.FAILED;
      case UNKNOWN -> CallProgress.UNKNOWN;
      case SCHEDULED, STARTED -> part.isRunning() ? CallProgress.RUNNING : CallProgress.QUEUED;
    };
  }
}
