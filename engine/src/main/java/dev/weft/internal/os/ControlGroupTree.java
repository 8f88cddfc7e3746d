package dev.weft.internal.os;

import static dev.weft.internal.os.KernelFiles.field;
import static dev.weft.internal.os.KernelFiles.text;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the folders of this process's control groups. A group's path says little alone, because a
 * container often has only its own branch of the tree mounted.
 */
final class ControlGroupTree {
  /** The folders of a group and of its visible ancestors, from the group upwards. */
  record Lineage(boolean version2, List<String> folders) {}

  private final String root;

  ControlGroupTree(String root) {
    this.root = root;
  }

  /** A host can mount both versions, and each controller then belongs to one of them. */
  Lineage lineage(String controller) {
    String groups = text(root + "/proc/self/cgroup");
    for (String line : groups.split("\n", -1)) {
      String[] fields = line.split(":", 3);
      if (fields.length == 3 && lists(fields[1], controller)) {
        return new Lineage(false, folders(fields[2], mounts("cgroup", controller)));
      }
    }
    return new Lineage(true, folders(field(groups, "0::"), mounts("cgroup2", "")));
  }

  /** The group that shows at each mount point. A later mount hides an earlier one. */
  private Map<String, String> mounts(String type, String option) {
    Map<String, String> mounts = new LinkedHashMap<>();
    String table = text(root + "/proc/self/mountinfo") + "\n";
    // A host of containers has thousands of mounts, so only the wanted lines are split.
    String mark = " - " + type + " ";
    for (int at = table.indexOf(mark); at >= 0; at = table.indexOf(mark, at + 1)) {
      String line = table.substring(table.lastIndexOf('\n', at) + 1, table.indexOf('\n', at));
      String[] fields = line.split(" ", -1);
      if (fields.length > 4 && (option.isEmpty() || lists(fields[fields.length - 1], option))) {
        mounts.put(unescape(fields[4]), unescape(fields[3]));
      }
    }
    return mounts;
  }

  /** Takes the mount that shows the most ancestors. */
  private List<String> folders(String group, Map<String, String> mounts) {
    List<String> longest = List.of();
    for (Map.Entry<String, String> mount : mounts.entrySet()) {
      List<String> folders = new ArrayList<>();
      String below = pathBelow(mount.getValue(), group);
      for (; !below.isEmpty(); below = below.substring(0, Math.max(below.lastIndexOf('/'), 0))) {
        folders.add(root + mount.getKey() + below);
      }
      folders.add(root + mount.getKey());
      if (folders.size() > longest.size()) {
        longest = folders;
      }
    }
    return longest;
  }

  /** Empty if the group is the top, or is not under it; the top is then the best guess. */
  private static String pathBelow(String top, String group) {
    String prefix = top.equals("/") ? "" : top;
    if (group.equals(top) || !group.startsWith(prefix + "/")) {
      return "";
    }
    String below = group.substring(prefix.length());
    return (below + "/").startsWith("/../") ? "" : below;
  }

  private static boolean lists(String names, String name) {
    return ("," + names + ",").contains("," + name + ",");
  }

  /** The mount table escapes these, and systemd's names often have backslashes. */
  private static String unescape(String path) {
    return path.replace("\\040", " ").replace("\\011", "\t").replace("\\134", "\\");
  }
}
