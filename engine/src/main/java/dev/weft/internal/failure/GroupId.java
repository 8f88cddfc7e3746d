package dev.weft.internal.failure;

import dev.weft.internal.shrink.Successor;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Identifies a group in the same way on all of its members.
 *
 * @param id unique in the job
 * @param name for people: the world is {@code 0}, and other names extend their parent's
 * @param members the world ranks, in group order
 * @param isSplit whether it, or a group that it follows, came from a split
 * @param cuts the pairs of members that use TCP because their RDMA cable is cut
 */
public record GroupId(
    long id, String name, List<Integer> members, boolean isSplit, Set<Successor.Cut> cuts) {
  public GroupId {
    members = List.copyOf(members);
  }

  /** The group of all the ranks of an epoch. */
  public static GroupId world(int size) {
    List<Integer> everyone = new ArrayList<>();
    for (int member = 0; member < size; member++) {
      everyone.add(member);
    }
    return new GroupId(0, "0", everyone, false, Set.of());
  }

  /** The group that this one's {@code ordinal}th split makes for a color. */
  public GroupId split(long ordinal, int color, List<Integer> subset) {
    return new GroupId(
        mix(mix(id + ordinal) + color + 1), name + "." + ordinal + "c" + color, subset, true, cuts);
  }

  public GroupId shrunk(Successor successor) {
    Set<Successor.Cut> all = new HashSet<>(cuts);
    all.addAll(successor.cuts());
    return new GroupId(shrunkId(id), name + ".s", successor.survivors(), isSplit, all);
  }

  /** Whether two world ranks must do without their RDMA cable. */
  public boolean isCut(int rank, int other) {
    return !cuts.isEmpty() && cuts.contains(Successor.Cut.between(rank, other));
  }

  static long shrunkId(long id) {
    return mix(mix(id));
  }

  public long collectiveLane() {
    return lane(id, false);
  }

  public long messageLane() {
    return lane(id, true);
  }

  /** One of the further lanes, on which ranks vote on calls. */
  public long voteLane(int index) {
    return mix(mix(id) - 1 - index);
  }

  static long lane(long id, boolean messages) {
    return (id << 1) | (messages ? 1 : 0);
  }

  private static long mix(long value) {
    long mixed = (value + 1) * 0x9e37_79b9_7f4a_7c15L;
    mixed = (mixed ^ (mixed >>> 32)) * 0xd6e8_feb8_6659_fd93L;
    return mixed ^ (mixed >>> 32);
  }
}
