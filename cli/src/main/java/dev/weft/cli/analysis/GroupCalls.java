package dev.weft.cli.analysis;

import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Collects what all the dumps say about one group. Calls of different ranks belong to the same
 * collective if they have the same sequence number.
 */
final class GroupCalls {
  /** Names that are numbers come in the order of their values. */
  static final Comparator<String> BY_NAME =
      Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder());

  /** Members' counts of messages differ by less than this factor. */
  private static final int FAR = 8;

  /** What one member's entries show. */
  private static final class Position {
    long collective = -1;
    long p2p = -1;
    long beforeFirstEntry;
    @Nullable Round latest;
  }

  final String name;
  final String description;
  final NavigableMap<Long, Round> rounds = new TreeMap<>();

  /** The sends and receives, rank by rank and oldest first. */
  final List<RankCall> messages = new ArrayList<>();

  /** The members that have a dump, by world rank. */
  final Map<Integer, RankLog> logs = new TreeMap<>();

  /** What Weft's ranks say about the group, by world rank. */
  final Map<Integer, GroupState> states = new HashMap<>();

  private final Map<Integer, Position> positions = new HashMap<>();
  private final Map<Integer, Integer> ranksByIndex = new HashMap<>();
  private final Set<Integer> listedBy = new HashSet<>();
  private List<Integer> members = List.of();
  private List<Integer> withoutDump = List.of();
  private boolean isMembershipKnown;
  private boolean isTimed;
  private boolean isOnDevice;
  private boolean hasMessages;
  private long mostMessages;

  private GroupCalls(RecordedCall first) {
    name = first.group();
    description = first.caller().groupDescription();
  }

  /** The groups in which any dump has a call, by name. The logs are by ascending rank. */
  static List<GroupCalls> of(DumpSet set, Map<Integer, RankLog> logs) {
    Map<String, GroupCalls> groups = new HashMap<>();
    for (RankLog log : logs.values()) {
      addCalls(log, groups);
    }
    for (RankLog log : logs.values()) {
      for (GroupState state : log.dump.groups()) {
        GroupCalls group = groups.get(state.name());
        if (group != null) {
          group.add(log, state);
        }
      }
    }
    List<GroupCalls> sorted = new ArrayList<>(groups.values());
    sorted.sort(Comparator.comparing(group -> group.name, BY_NAME));
    sorted.forEach(group -> group.settleMembers(set, logs));
    return sorted;
  }

  /** World ranks in the group's order. If no dump lists them, those seen to take part. */
  List<Integer> members() {
    return members;
  }

  boolean isMembershipKnown() {
    return isMembershipKnown;
  }

  List<Integer> membersWithoutDump() {
    return withoutDump;
  }

  /** Whether entries tell a running call from a queued one, which NCCL's do only with timing. */
  boolean isTimed() {
    return isTimed;
  }

  boolean isOnDevice() {
    return isOnDevice;
  }

  RankLog logOf(int member) {
    return Objects.requireNonNull(logs.get(member));
  }

  /** The world rank of a rank of the group, or -1 if it is unknown. */
  int worldRank(int index) {
    boolean isListed = isMembershipKnown || name.equals(Dump.WORLD);
    return isListed && index >= 0 && index < members.size()
        ? members.get(index)
        : ranksByIndex.getOrDefault(index, -1);
  }

  /** The number of the last collective that a member is known to have made, or -1 if unknown. */
  long position(RankLog log) {
    Position own = positions.get(log.rank());
    long known = own == null ? -1 : own.collective;
    GroupState state = states.get(log.rank());
    if (state != null) {
      return Math.max(known, state.lastEnqueued());
    }
    if (own == null && (log.isComplete || hasNeverUsed(log))) {
      return 0;
    }
    boolean statusCountsCollectives = isOnDevice && !hasMessages;
    return own == null && statusCountsCollectives ? log.status.enqueued(name) : known;
  }

  /** NCCL lists a group from the first call on, or earlier. */
  private boolean hasNeverUsed(RankLog log) {
    return isOnDevice
        && !listedBy.isEmpty()
        && !listedBy.contains(log.rank())
        && !log.dump.groups().isEmpty();
  }

  /** The last collective that a member's status calls completed, or -1 if that is unknown. */
  long completedByStatus(RankLog log) {
    // The status counts a call that has timed out as completed.
    return isOnDevice && !hasMessages && !log.hasTimedOut
        ? log.status.completed(name)
        : PgStatus.UNKNOWN;
  }

  /** How many sends, receives and batches a member has made at least. */
  long p2pCount(RankLog log) {
    Position own = positions.get(log.rank());
    return own == null ? 0 : own.p2p;
  }

  /** How far a member has come with a collective that its dump does not list. */
  CallProgress progressWithoutEntry(int rank, long sequence) {
    RankLog log = logs.get(rank);
    if (log == null) {
      return CallProgress.NO_DUMP;
    }
    long position = position(log);
    if (position < 0) {
      return progressByStatus(log.status, sequence);
    }
    if (position < sequence) {
      return CallProgress.NOT_MADE;
    }
    long completed = completedByStatus(log);
    boolean isLost =
        completed != PgStatus.UNKNOWN ? completed < sequence : log.hasLostUnfinishedCalls();
    return isLost ? CallProgress.QUEUED : CallProgress.FINISHED;
  }

  /** The status may be the number of a send or receive, so only a close one counts. */
  private CallProgress progressByStatus(PgStatus status, long sequence) {
    long enqueued = status.enqueued(name);
    if (enqueued == PgStatus.UNKNOWN) {
      boolean stopsBefore =
          isOnDevice
              && status.hasUnnamedGroupAt(sequence - 1)
              && !status.hasUnnamedGroupAt(sequence);
      return stopsBefore ? CallProgress.NOT_MADE : CallProgress.UNKNOWN;
    }
    if (enqueued < sequence && (!isOnDevice || enqueued == sequence - 1)) {
      return CallProgress.NOT_MADE;
    }
    boolean isFarFromMessages = mostMessages > FAR * sequence || FAR * mostMessages < sequence;
    return isOnDevice && enqueued == sequence && isFarFromMessages
        ? CallProgress.FINISHED
        : CallProgress.UNKNOWN;
  }

  private static void addCalls(RankLog log, Map<String, GroupCalls> groups) {
    GroupCalls group = null;
    Position position = null;
    for (RecordedCall call : log.calls) {
      if (group == null || position == null || !group.name.equals(call.group())) {
        group = groups.get(call.group());
        if (group == null) {
          group = new GroupCalls(call);
          groups.put(group.name, group);
        }
        position = group.positionOf(log);
      }
      group.add(log, position, call);
    }
  }

  private Position positionOf(RankLog log) {
    Position position = positions.get(log.rank());
    if (position == null) {
      position = new Position();
      positions.put(log.rank(), position);
      logs.put(log.rank(), log);
      isOnDevice |= log.isOnDevice;
    }
    return position;
  }

  private void add(RankLog log, Position position, RecordedCall call) {
    if (position.collective < 0) {
      position.beforeFirstEntry = call.collectiveSequence() - (call.signature().isP2p() ? 0 : 1);
    }
    // A send or receive repeats the number of the collective before it, and the other way round.
    position.collective = Math.max(position.collective, call.collectiveSequence());
    position.p2p = Math.max(position.p2p, call.p2pSequence());
    hasMessages |= call.p2pSequence() > 0;
    mostMessages = Math.max(mostMessages, call.p2pSequence());
    isTimed |= call.startedAt() != 0 || call.state() == CallState.STARTED;
    if (call.state().isUnfinished()) {
      log.unfinished.add(new RankCall(log, this, call));
    }
    if (call.signature().isP2p()) {
      hasMessages = true;
      messages.add(new RankCall(log, this, call));
      ranksByIndex.put(call.signature().self(), log.rank());
      return;
    }
    Round round = position.latest == null ? null : position.latest.next;
    if (round == null || round.sequence != call.collectiveSequence()) {
      round = rounds.computeIfAbsent(call.collectiveSequence(), n -> new Round(this, n));
      if (position.latest != null) {
        position.latest.next = round;
      }
    }
    position.latest = round;
    round.add(log.rank(), call);
  }

  private void add(RankLog log, GroupState state) {
    listedBy.add(log.rank());
    if (state.ranks().size() > members.size()) {
      members = state.ranks();
    }
    if (state.lastEnqueued() >= 0) {
      states.put(log.rank(), state);
    }
  }

  private void settleMembers(DumpSet set, Map<Integer, RankLog> all) {
    isMembershipKnown = !members.isEmpty();
    if (members.isEmpty() && name.equals(Dump.WORLD)) {
      members = IntStream.range(0, set.worldSize()).boxed().toList();
      isMembershipKnown = set.isWorldSizeKnown();
    } else if (members.isEmpty()) {
      members = List.copyOf(logs.keySet());
    }
    for (int rank : members) {
      RankLog log = all.get(rank);
      if (log != null) {
        logs.put(rank, log);
      }
    }
    logs.values().forEach(log -> log.groups.add(this));
    if (isOnDevice && hasMessages) {
      findOverwrittenCollectives();
    }
    withoutDump =
        members.stream().filter(rank -> !all.containsKey(rank)).sorted().distinct().toList();
  }

  /**
   * Among messages, the status cannot show that a full ring has lost an unfinished collective. It
   * probably has, if its entries begin after one that another member has not finished.
   */
  private void findOverwrittenCollectives() {
    long finishedByAll = Long.MAX_VALUE;
    for (Position position : positions.values()) {
      finishedByAll = Math.min(finishedByAll, position.collective);
    }
    for (Round round : rounds.values()) {
      if (round.hasUnfinished()) {
        finishedByAll = Math.min(finishedByAll, round.sequence - 1);
      }
    }
    for (RankLog log : logs.values()) {
      Position own = positions.get(log.rank());
      if (own != null && own.beforeFirstEntry > finishedByAll) {
        log.doubtStatus();
      }
    }
  }
}
