package dev.weft.cli.analysis;

import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** A job's calls, arranged by rank and by group. */
final class JobCalls {
  final DumpSet set;

  /** By ascending rank. */
  final Map<Integer, RankLog> logs = new LinkedHashMap<>();

  final List<GroupCalls> groups;
  final List<Integer> withoutDump;

  /** The ranks that have no unfinished call. */
  final List<RankLog> idle;

  /** The ranks that another saw leave the job in good order. */
  final Set<Integer> left = new HashSet<>();

  /** Those of them whose leaving may be a cause, and not the consequence of a failure. */
  final Set<Integer> leftEarly = new HashSet<>();

  final JobActivity activity;

  JobCalls(DumpSet set) {
    this.set = set;
    int mostEntries = set.dumps().stream().mapToInt(dump -> dump.calls().size()).max().orElse(0);
    boolean hasVerdict = false;
    for (Dump dump : set.dumps()) {
      logs.put(dump.rank(), new RankLog(dump, mostEntries));
      DumpOrigin origin = dump.origin();
      if (origin != null) {
        left.addAll(origin.members().left());
        hasVerdict |= !origin.verdict().kind().isEmpty();
        if (origin.verdict().kind().equals(RecordedVerdict.LEFT)) {
          leftEarly.addAll(origin.verdict().culprits());
        }
      }
    }
    left.addAll(leftEarly);
    // A dump is written a moment after the failure, when a rank may already have left for that.
    if (!hasVerdict) {
      leftEarly.addAll(left);
    }
    groups = GroupCalls.of(set, logs);
    withoutDump =
        IntStream.range(0, set.worldSize()).filter(r -> !logs.containsKey(r)).boxed().toList();
    idle = logs.values().stream().filter(log -> log.unfinished.isEmpty()).toList();
    activity = new JobActivity(logs, DumpSkew.earlyRanks(groups));
  }

  /** The ranks that ought to have a dump and have none. */
  List<Integer> lost() {
    return withoutDump.stream().filter(rank -> !left.contains(rank)).toList();
  }
}
