package dev.weft.cli.analysis;

import static java.util.stream.Collectors.groupingBy;

import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Collects what all the dumps say about one group. Calls of different ranks belong to the same
 * collective if they have the same sequence number.
 */
final class GroupView {
  /** The position of a rank whose ring no longer holds anything of the group. */
  static final long UNKNOWN = -1;

  final String name;

  /** The parts of each collective, by sequence number. */
  final NavigableMap<Long, List<RankCall>> rounds = new TreeMap<>();

  final List<RankCall> messages = new ArrayList<>();

  /** The members that have a dump, by world rank. */
  final Map<Integer, Dump> dumps = new TreeMap<>();

  /** What Weft's ranks say about the group, by world rank. */
  final Map<Integer, GroupState> states = new HashMap<>();

  private final Map<Integer, Long> positions = new HashMap<>();
  private List<Integer> members = List.of();
  private boolean isMembershipKnown;

  private GroupView(String name) {
    this.name = name;
  }

  /** The groups in which any dump has a call, by name. */
  static List<GroupView> of(DumpSet set) {
    Map<String, GroupView> groups = new TreeMap<>();
    Map<Integer, Dump> byRank = new HashMap<>();
    for (Dump dump : set.dumps()) {
      byRank.put(dump.rank(), dump);
      Map<String, List<RecordedCall>> byGroup =
          dump.calls().stream().collect(groupingBy(RecordedCall::group));
      byGroup.forEach(
          (name, calls) -> groups.computeIfAbsent(name, GroupView::new).add(dump, calls));
    }
    for (Dump dump : set.dumps()) {
      for (GroupState state : dump.groups()) {
        GroupView group = groups.get(state.name());
        if (group != null) {
          group.add(dump, state);
        }
      }
    }
    groups.values().forEach(group -> group.settleMembers(set, byRank));
    return List.copyOf(groups.values());
  }

  /** World ranks in the group's order. For gloo's subgroups, only those seen to take part. */
  List<Integer> members() {
    return members;
  }

  boolean isMembershipKnown() {
    return isMembershipKnown;
  }

  List<Integer> membersWithoutDump() {
    return members.stream().filter(rank -> !dumps.containsKey(rank)).sorted().distinct().toList();
  }

  /** The number of the last collective that a rank issued, 0 for none, or {@link #UNKNOWN}. */
  long position(Dump dump) {
    return positions.getOrDefault(dump.rank(), dump.isComplete() ? 0 : UNKNOWN);
  }

  private void add(Dump dump, List<RecordedCall> calls) {
    long position = Long.MIN_VALUE;
    for (RecordedCall call : calls) {
      add(dump, call);
      // A send or receive repeats the number of the collective before it.
      position = Math.max(position, call.collectiveSequence());
    }
    dumps.put(dump.rank(), dump);
    positions.put(dump.rank(), position);
  }

  private void add(Dump dump, RecordedCall call) {
    RankCall part = new RankCall(dump, call);
    if (call.signature().isP2p()) {
      messages.add(part);
      return;
    }
    List<RankCall> round = rounds.computeIfAbsent(call.sequence(), _ -> new ArrayList<>());
    // NCCL lists each call of a batch under one number; the last stands for the whole.
    if (!round.isEmpty() && round.getLast().rank() == dump.rank()) {
      round.removeLast();
    }
    round.add(part);
  }

  private void add(Dump dump, GroupState state) {
    if (state.ranks().size() > members.size()) {
      members = state.ranks();
    }
    if (state.lastEnqueued() >= 0) {
      states.put(dump.rank(), state);
      positions.merge(dump.rank(), state.lastEnqueued(), Math::max);
    }
  }

  private void settleMembers(DumpSet set, Map<Integer, Dump> byRank) {
    isMembershipKnown = !members.isEmpty();
    if (members.isEmpty() && name.equals(Dump.WORLD)) {
      members = IntStream.range(0, set.worldSize()).boxed().toList();
      isMembershipKnown = set.isWorldSizeKnown();
    } else if (members.isEmpty()) {
      members = List.copyOf(dumps.keySet());
    }
    for (int rank : members) {
      Dump dump = byRank.get(rank);
      if (dump != null) {
        dumps.put(rank, dump);
      }
    }
  }
}
