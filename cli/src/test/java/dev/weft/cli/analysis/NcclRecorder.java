package dev.weft.cli.analysis;

import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Caller;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Records one rank's calls the way that PyTorch's {@code ProcessGroupNCCL} does. */
final class NcclRecorder {
  static final long NEVER = Long.MAX_VALUE;

  private static final long TIMEOUT_MILLIS = 60_000;

  /** How a dump is taken, and what it holds. */
  record Options(int ringSize, boolean activeOnly, boolean timing, boolean listsMembers) {
    static final Options WHOLE = new Options(2_000, false, false, true);
    static final Options ACTIVE = new Options(2_000, true, false, true);
  }

  /** What has become of a rank's unfinished calls. */
  enum Timeouts {
    /** They are as they were. */
    UNHANDLED,
    /** The watchdog has retired them. */
    RETIRED,
    /** An abort has ended their kernels, so they look completed. */
    ABORTED
  }

  record Team(String name, String description, List<Integer> ranks) {}

  /** What the device does with a call or a batch, on the clock of its job. */
  static final class Progress {
    long startedAt = NEVER;
    long endedAt = NEVER;
    long recordId;

    Progress start(long now) {
      startedAt = Math.min(startedAt, now);
      return this;
    }

    Progress end(long now) {
      endedAt = now;
      return start(now);
    }
  }

  private static final class Counters {
    long id;
    long collectives;
    long messages;
    boolean isUsed;
  }

  /** A member of a batch has no progress. */
  private record Entry(
      Team team,
      long collective,
      long p2p,
      boolean isP2pWork,
      RecordedArguments arguments,
      long createdAt,
      Progress progress) {}

  final int rank;

  /** From this time on, the device's events cannot be read. */
  long blindSince = NEVER;

  Timeouts timeouts = Timeouts.UNHANDLED;

  /** Whether a batch of messages takes the number of a collective, as in older versions. */
  boolean batchesTakeNumbers;

  private final Map<Team, Counters> teams = new LinkedHashMap<>();
  private final List<Entry> entries = new ArrayList<>();

  /** The teams are all those of the job, in the order in which they are made. */
  NcclRecorder(int rank, List<Team> all) {
    this.rank = rank;
    for (Team team : all) {
      if (team.ranks().contains(rank)) {
        Counters counters = new Counters();
        counters.id = teams.size();
        teams.put(team, counters);
      }
    }
  }

  static DumpSet setOf(List<Dump> dumps) {
    int size = dumps.getLast().rank() + 1;
    boolean isListed = false;
    for (Dump dump : dumps) {
      for (GroupState group : dump.groups()) {
        size = Math.max(size, Collections.max(group.ranks()) + 1);
        isListed |= group.name().equals(Dump.WORLD);
      }
    }
    return new DumpSet("made-up", size, isListed, dumps, List.of(), List.of(), Set.of());
  }

  /** Each size is that of one flat tensor. */
  static RecordedArguments collective(String operation, List<Long> in, List<Long> out) {
    return arguments(operation, in, out, -1, -1, -1);
  }

  static RecordedArguments allReduce(long size) {
    return collective("all_reduce", List.of(size), List.of(size));
  }

  RecordedArguments message(Team team, boolean sends, int peer) {
    int self = team.ranks().indexOf(rank);
    int other = team.ranks().indexOf(peer);
    List<Long> size = List.of(8L);
    return arguments(
        sends ? "send" : "recv", size, size, self, sends ? other : -1, sends ? -1 : other);
  }

  private static RecordedArguments arguments(
      String operation, List<Long> in, List<Long> out, int self, int to, int from) {
    return new RecordedArguments(
        "nccl",
        operation,
        self >= 0,
        in.stream().map(List::of).toList(),
        out.stream().map(List::of).toList(),
        Collections.nCopies(in.size(), "Float"),
        Collections.nCopies(out.size(), "Float"),
        "",
        -1,
        self,
        to,
        from,
        "");
  }

  Progress call(Team team, RecordedArguments arguments, long now) {
    count(team, arguments.isP2p());
    return add(team, arguments, arguments.isP2p(), now, new Progress());
  }

  Progress batch(Team team, String closingName, List<RecordedArguments> members, long now) {
    boolean isP2p = members.getFirst().isP2p() && !batchesTakeNumbers;
    count(team, isP2p);
    members.forEach(member -> add(team, member, isP2p, now, null));
    return add(team, collective(closingName, List.of(), List.of()), isP2p, now, new Progress());
  }

  /** The closing entry of a batch whose only member is a call with a state of its own. */
  Progress close(Team team, long now) {
    return add(team, collective("coalesced", List.of(), List.of()), false, now, new Progress());
  }

  /** Whether the ring still holds the entry, and at least this many before it. */
  boolean holds(Progress progress, int before, Options options) {
    return progress.recordId - before >= entries.size() - options.ringSize();
  }

  boolean showsEnded(Progress progress) {
    return progress.endedAt < blindSince;
  }

  Dump dump(Options options) {
    List<RecordedCall> calls = new ArrayList<>();
    Map<Long, Long> enqueued = new HashMap<>();
    Map<Long, Long> completed = new HashMap<>();
    Map<Long, Long> completedAt = new HashMap<>();
    for (int id = 0; id < entries.size(); id++) {
      Entry entry = entries.get(id);
      Progress progress = entry.progress();
      long group = teams.get(entry.team()).id;
      boolean hasEnded = progress != null && showsEnded(progress);
      long number = entry.isP2pWork() ? entry.p2p() : entry.collective();
      enqueued.put(group, number);
      completed.putIfAbsent(group, 0L);
      Timeouts handling = progress == null || hasEnded ? Timeouts.UNHANDLED : timeouts;
      if (handling == Timeouts.RETIRED
          || (hasEnded && progress.endedAt >= completedAt.getOrDefault(group, 0L))) {
        completed.put(group, number);
        completedAt.put(group, progress.endedAt);
      }
      if (id >= entries.size() - options.ringSize() && !(hasEnded && options.activeOnly())) {
        boolean hasStarted =
            options.timing() && progress != null && progress.startedAt < blindSince;
        CallState state =
            switch (handling) {
              case RETIRED -> CallState.FAILED;
              case ABORTED -> CallState.COMPLETED;
              case UNHANDLED ->
                  hasEnded
                      ? CallState.COMPLETED
                      : hasStarted ? CallState.STARTED : CallState.SCHEDULED;
            };
        long abortedAt =
            handling == Timeouts.ABORTED
                ? entries.getLast().createdAt() + TIMEOUT_MILLIS * 1_000_000
                : 0;
        calls.add(
            new RecordedCall(
                id,
                new Caller(
                    entry.team().name(),
                    entry.team().description(),
                    group,
                    TIMEOUT_MILLIS,
                    "1",
                    ""),
                entry.collective(),
                entry.p2p(),
                entry.arguments(),
                state,
                entry.createdAt(),
                hasStarted ? progress.startedAt : options.timing() ? abortedAt : 0,
                hasEnded ? progress.endedAt : abortedAt,
                -1,
                0,
                0,
                List.of()));
      }
    }
    List<GroupState> groups = new ArrayList<>();
    teams.forEach(
        (team, counters) -> {
          if (counters.isUsed && options.listsMembers()) {
            groups.add(
                new GroupState(
                    team.name(),
                    team.description(),
                    -1,
                    team.ranks(),
                    -1,
                    -1,
                    -1,
                    Map.of(),
                    Map.of()));
          }
        });
    return new Dump(rank, null, groups, enqueued, completed, calls, 0);
  }

  private void count(Team team, boolean isP2p) {
    Counters counters = teams.get(team);
    counters.isUsed = true;
    counters.messages += isP2p ? 1 : 0;
    counters.collectives += isP2p ? 0 : 1;
  }

  private Progress add(
      Team team, RecordedArguments arguments, boolean isP2pWork, long now, Progress progress) {
    Counters counters = teams.get(team);
    if (progress != null) {
      progress.recordId = entries.size();
    }
    entries.add(
        new Entry(
            team, counters.collectives, counters.messages, isP2pWork, arguments, now, progress));
    return progress;
  }
}
