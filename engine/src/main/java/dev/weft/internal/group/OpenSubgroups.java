package dev.weft.internal.group;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One rank's open groups that came from a split. Only adding one allocates. */
final class OpenSubgroups {
  private final List<GroupCore> groups = new ArrayList<>();

  synchronized void add(GroupCore group) {
    groups.add(group);
  }

  synchronized void remove(GroupCore group) {
    groups.remove(group);
  }

  /** Closes those that descend from a group, the latest first. */
  void closeBelow(long ancestor) {
    for (GroupCore next = latestBelow(ancestor); next != null; next = latestBelow(ancestor)) {
      next.close();
    }
  }

  private synchronized @Nullable GroupCore latestBelow(long ancestor) {
    for (int i = groups.size() - 1; i >= 0; i--) {
      if (groups.get(i).descendsFrom(ancestor)) {
        return groups.get(i);
      }
    }
    return null;
  }
}
