package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** When a dump's calls were made and how far they came, which tells one run from another. */
final class CallOutline {
  /**
   * The numbers of a group's collectives that one or more dumps hold.
   *
   * @param joined the latest that is over and that could not end without every member, or 0
   */
  record Reach(long first, long last, long joined) {
    Reach with(Reach other) {
      return new Reach(
          Math.min(first, other.first), Math.max(last, other.last), Math.max(joined, other.joined));
    }
  }

  /** The times at which the first and the last call were made; 0 if there is none. */
  final long start;

  final long end;

  /** The size of the world that the dump states, or 0. */
  final int worldSize;

  final Map<String, Reach> groups = new HashMap<>();

  private final long firstRecord;
  private final long lastRecord;
  private final int ended;
  private final boolean hasStacks;

  CallOutline(Dump dump) {
    List<RecordedCall> calls = dump.calls();
    boolean isEmpty = calls.isEmpty();
    start = isEmpty ? 0 : calls.getFirst().createdAt();
    end = isEmpty ? 0 : Math.max(start, calls.getLast().createdAt());
    firstRecord = isEmpty ? -1 : calls.getFirst().recordId();
    lastRecord = isEmpty ? -1 : calls.getLast().recordId();
    hasStacks = !isEmpty && !calls.getLast().frames().isEmpty();
    worldSize = worldSize(dump);
    ended = scan(calls);
  }

  boolean isEmpty() {
    return end == 0;
  }

  /** Whether one process may have written both dumps, at the same moment or at two. */
  boolean mayShareProcess(CallOutline other) {
    return isEmpty()
        || other.isEmpty()
        || (start <= other.end
            && other.start <= end
            && Long.compare(start, other.start) == Long.compare(firstRecord, other.firstRecord)
            && Long.compare(end, other.end) == Long.compare(lastRecord, other.lastRecord));
  }

  boolean isFurtherThan(CallOutline other) {
    if (lastRecord != other.lastRecord) {
      return lastRecord > other.lastRecord;
    }
    return ended != other.ended ? ended > other.ended : hasStacks && !other.hasStacks;
  }

  static int worldSize(Dump dump) {
    int size = dump.origin() == null ? 0 : dump.origin().worldSize();
    for (GroupState group : dump.groups()) {
      // gloo files the world under an empty name.
      if (group.name().isEmpty() || group.name().equals(Dump.WORLD)) {
        size = Math.max(size, group.ranks().size());
      }
    }
    return size;
  }

  /** Fills {@link #groups}, and returns the number of calls that are over. */
  private int scan(List<RecordedCall> calls) {
    Map<String, long[]> reaches = new HashMap<>();
    int over = 0;
    for (int i = calls.size() - 1; i >= 0; i--) {
      RecordedCall call = calls.get(i);
      over += call.state().isActive() ? 0 : 1;
      if (!call.signature().isP2p()) {
        long sequence = call.collectiveSequence();
        long[] reach = reaches.get(call.group());
        if (reach == null) {
          reach = new long[] {sequence, sequence, 0};
          reaches.put(call.group(), reach);
        }
        reach[0] = sequence;
        if (reach[2] == 0 && neededEveryMember(call)) {
          reach[2] = sequence;
        }
      }
    }
    reaches.forEach((name, reach) -> groups.put(name, new Reach(reach[0], reach[1], reach[2])));
    return over;
  }

  private static boolean neededEveryMember(RecordedCall call) {
    return (call.state() == CallState.COMPLETED || call.state() == CallState.RETIRED)
        && Operations.needsEveryMember(call.signature());
  }
}
