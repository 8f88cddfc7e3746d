package dev.weft.train;

import dev.weft.Group;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Checks that the ranks' copies of the weights are still identical, bit for bit. A check reads the
 * memory once and sends 16 bytes.
 */
public final class Replicas {
  private Replicas() {}

  /**
   * Compares buffers across the ranks. Every rank must call it.
   *
   * @param group the ranks that hold replicas
   * @param buffers host memory, in the same order on every rank
   * @throws ReplicaMismatchException naming the first buffer that differs, and the odd ranks
   */
  public static void check(Group group, MemorySegment... buffers) {
    Map<String, MemorySegment> described = new LinkedHashMap<>();
    for (MemorySegment buffer : Checks.notNull(buffers, "buffers")) {
      described.put("buffer " + described.size(), buffer);
    }
    compare(group, described);
  }

  /**
   * Compares named buffers across the ranks. Every rank must call it.
   *
   * @param group the ranks that hold replicas
   * @param buffers host memory by name, in any order
   * @throws ReplicaMismatchException naming a buffer that differs, and the odd ranks
   */
  public static void check(Group group, Map<String, MemorySegment> buffers) {
    Map<String, MemorySegment> described = new TreeMap<>();
    Checks.notNull(buffers, "buffers")
        .forEach((name, buffer) -> described.put("'" + name + "'", buffer));
    compare(group, described);
  }

  private static void compare(Group group, Map<String, MemorySegment> buffers) {
    Checks.notNull(group, "group");
    if (buffers.isEmpty()) {
      throw new IllegalArgumentException("there is nothing to compare; pass the weights");
    }
    Checksum64 checksum = new Checksum64();
    List<String> facts = new ArrayList<>();
    buffers.forEach(
        (name, buffer) -> {
          long bytes = Checks.notNull(buffer, "memory of " + name).byteSize();
          if (!buffer.scope().isAlive()) {
            throw new IllegalArgumentException(
                name + " is closed or on a GPU; pass a copy in host memory");
          }
          String sum = Long.toHexString(checksum.of(buffer));
          facts.add(name + " (" + bytes + " bytes, checksum " + sum + ")");
        });
    RankComparison.requireSame(
        group,
        "Replicas.check",
        facts,
        "the replicas differ",
        "start all ranks from the same weights, and apply the same updates on each");
  }
}
