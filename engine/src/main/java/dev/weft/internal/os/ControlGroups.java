package dev.weft.internal.os;

import static dev.weft.internal.os.KernelFiles.field;
import static dev.weft.internal.os.KernelFiles.number;
import static dev.weft.internal.os.KernelFiles.text;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;

/** The limits that control groups of either version put on this process, at any depth. */
public final class ControlGroups {
  /** Version 1 writes "no limit" as a number near the largest. */
  private static final long UNLIMITED = 1L << 62;

  /**
   * A limit on the CPU time of all processes in a group together.
   *
   * @param group tells the group from the machine's others, by whichever path it was reached
   * @param microseconds the CPU time that they may use in each second
   */
  public record CpuQuota(String group, long microseconds) {}

  private final ControlGroupTree tree;

  /** Reads {@code proc} and {@code sys} under a folder, which is empty for this machine's own. */
  public ControlGroups(String root) {
    tree = new ControlGroupTree(root);
  }

  /** The least room under any memory limit. Cached files count as room. */
  long memoryRoom() {
    long room = Long.MAX_VALUE;
    ControlGroupTree.Lineage lineage = tree.lineage("memory");
    if (!lineage.version2()) {
      return memoryRoomOfVersion1(lineage.folders());
    }
    for (String folder : lineage.folders()) {
      long limit = number(text(folder + "/memory.max"), -1);
      if (limit >= 0) {
        room = Math.min(room, room(limit, text(folder + "/memory.stat"), "anon ", "shmem "));
      }
    }
    return room;
  }

  /** The quotas of this process's group, and of those above it that it can see. */
  public List<CpuQuota> cpuQuotas() {
    List<CpuQuota> quotas = new ArrayList<>();
    ControlGroupTree.Lineage lineage = tree.lineage("cpu");
    for (String folder : lineage.folders()) {
      long time;
      long period;
      if (lineage.version2()) {
        String[] words = text(folder + "/cpu.max").split(" ", -1);
        time = number(words[0], -1);
        period = number(words[words.length - 1], -1);
      } else {
        time = number(text(folder + "/cpu.cfs_quota_us"), -1);
        period = time < 0 ? -1 : number(text(folder + "/cpu.cfs_period_us"), -1);
      }
      if (time > 0 && period > 0) {
        quotas.add(new CpuQuota(identity(folder), (long) (time * 1e6 / period)));
      }
    }
    return quotas;
  }

  private static long memoryRoomOfVersion1(List<String> folders) {
    long room = Long.MAX_VALUE;
    for (int level = 0; level < folders.size(); level++) {
      String folder = folders.get(level);
      // Older kernels can exempt a group's children from its limit.
      if (level > 0 && number(text(folder + "/memory.use_hierarchy"), 1) == 0) {
        break;
      }
      String use = text(folder + "/memory.stat");
      // This covers the groups above too, even those that a container cannot see.
      long inherited = number(field(use, "hierarchical_memory_limit "), -1);
      if (inherited >= UNLIMITED) {
        break;
      }
      long limit = inherited >= 0 ? inherited : number(text(folder + "/memory.limit_in_bytes"), -1);
      if (limit >= 0 && limit < UNLIMITED) {
        room = Math.min(room, room(limit, use, "total_rss ", "total_shmem "));
      }
    }
    return room;
  }

  private static long room(long limit, String use, String anonymous, String shared) {
    return Math.max(0, limit - number(field(use, anonymous), 0) - number(field(use, shared), 0));
  }

  /** Containers see one group under different paths, and different groups under the same path. */
  private static String identity(String folder) {
    try {
      Object inode = Files.readAttributes(Path.of(folder), BasicFileAttributes.class).fileKey();
      return inode == null ? folder : inode.toString();
    } catch (IOException | InvalidPathException e) {
      return folder;
    }
  }
}
