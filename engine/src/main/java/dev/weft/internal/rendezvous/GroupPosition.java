package dev.weft.internal.rendezvous;

/**
 * Where a group stands in the one line of groups that an elastic job goes through. An epoch only
 * ever loses members, so two groups with the same epoch and size have the same members.
 */
public record GroupPosition(long epoch, int size) {
  /** Comes before every group. */
  public static final GroupPosition NONE = new GroupPosition(0, 0);

  public boolean isAfter(GroupPosition other) {
    return epoch == other.epoch ? size < other.size : epoch > other.epoch;
  }
}
