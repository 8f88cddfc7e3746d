package dev.weft.internal.recorder.dump;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One rank's record.
 *
 * @param rank the rank in the world
 * @param origin null if PyTorch wrote the dump
 * @param groups the groups that the dump describes
 * @param enqueuedByGroupId PyTorch's number of the latest call, of whatever kind, by local group id
 * @param completedByGroupId the same for the call that completed last
 * @param calls oldest first
 * @param fileTime when the file of PyTorch's dump was last changed, which for a copy may be long
 *     after the dump; in nanoseconds since the Unix epoch, or 0
 */
public record Dump(
    int rank,
    @Nullable DumpOrigin origin,
    List<GroupState> groups,
    Map<Long, Long> enqueuedByGroupId,
    Map<Long, Long> completedByGroupId,
    List<RecordedCall> calls,
    long fileTime) {

  /** The name of the group of all ranks. */
  public static final String WORLD = "0";

  /** Whether every call that the rank ever made is listed. */
  public boolean isComplete() {
    if (origin != null && origin.activeOnly()) {
      return false;
    }
    return calls.isEmpty()
        ? enqueuedByGroupId.values().stream().allMatch(count -> count <= 0)
        : calls.getLast().recordId() == calls.size() - 1;
  }
}
