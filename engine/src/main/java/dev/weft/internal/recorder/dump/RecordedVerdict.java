package dev.weft.internal.recorder.dump;

import java.util.List;

/**
 * What the running job concluded about a failure, as its exceptions reported it. It lets one host's
 * dumps name a culprit whose own dump is on another host.
 *
 * @param kind such as {@code late}; the manual lists them
 * @param group the name of the group that failed, or empty if this rank was not in it
 * @param culprits the world ranks at fault
 */
public record RecordedVerdict(String kind, String group, List<Integer> culprits) {
  /** Stands in a dump without a failure, and in those of earlier releases. */
  public static final RecordedVerdict NONE = new RecordedVerdict("", "", List.of());

  /** The kind of failure in which the culprits left in good order while they were still needed. */
  public static final String LEFT = "left";
}
