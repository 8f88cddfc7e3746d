package dev.weft.internal.recorder.dump;

import java.util.List;
import java.util.Map;

/**
 * What one rank knew of the others when it wrote its dump.
 *
 * @param hosts the world ranks on each host
 * @param left the world ranks that it saw leave the job in good order
 */
public record JobMembers(Map<String, List<Integer>> hosts, List<Integer> left) {
  /** Stands in the dumps of earlier releases. */
  public static final JobMembers UNKNOWN = new JobMembers(Map.of(), List.of());

  /** The name of a rank's host, which is empty if unknown. */
  public String hostOf(int rank) {
    for (Map.Entry<String, List<Integer>> host : hosts.entrySet()) {
      if (host.getValue().contains(rank)) {
        return host.getKey();
      }
    }
    return "";
  }
}
