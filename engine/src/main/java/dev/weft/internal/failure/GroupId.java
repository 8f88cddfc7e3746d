package dev.weft.internal.failure;

import java.util.List;

/**
 * Identifies a group in the same way on all of its members.
 *
 * @param id unique in the job
 * @param name for people: the world is {@code 0}, and other names extend their parent's
 * @param members the world ranks, in group order
 */
public record GroupId(long id, String name, List<Integer> members) {
  public GroupId {
    members = List.copyOf(members);
  }

  /** The group that this one's {@code ordinal}th split makes for a color. */
  public GroupId split(long ordinal, int color, List<Integer> subset) {
    return new GroupId(
        mix(mix(id + ordinal) + color + 1), name + "." + ordinal + "c" + color, subset);
  }

  public GroupId shrunk(List<Integer> survivors) {
    return new GroupId(shrunkId(id), name + ".s", survivors);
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

  static long lane(long id, boolean messages) {
    return (id << 1) | (messages ? 1 : 0);
  }

  private static long mix(long value) {
    long mixed = (value + 1) * 0x9e37_79b9_7f4a_7c15L;
    mixed = (mixed ^ (mixed >>> 32)) * 0xd6e8_feb8_6659_fd93L;
    return mixed ^ (mixed >>> 32);
  }
}
