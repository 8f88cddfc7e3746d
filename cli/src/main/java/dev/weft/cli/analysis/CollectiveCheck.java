package dev.weft.cli.analysis;

import dev.weft.cli.analysis.TraceFinding.Weight;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the first collective of a group that went wrong. Later faults in the group only follow from
 * it, and are not reported.
 */
final class CollectiveCheck {
  private final DumpSet set;
  private final GroupView group;
  private final List<Integer> withoutDump;
  private final List<Integer> worldWithoutDump;

  CollectiveCheck(DumpSet set, GroupView group, List<Integer> worldWithoutDump) {
    this.set = set;
    this.group = group;
    this.withoutDump = group.membersWithoutDump();
    this.worldWithoutDump = worldWithoutDump;
  }

  @Nullable TraceFinding run() {
    TraceFinding looseEnd = null;
    for (List<RankCall> parts : group.rounds.values()) {
      boolean isWhole = group.isMembershipKnown() && parts.size() == group.members().size();
      TraceFinding finding = Mismatches.find(parts, isWhole);
      if (finding == null && parts.stream().anyMatch(p -> p.state() != CallState.COMPLETED)) {
        finding = explainWait(parts);
      }
      if (finding != null) {
        return finding;
      }
      if (looseEnd == null && !isWhole) {
        looseEnd = skipped(parts);
      }
    }
    return looseEnd;
  }

  private @Nullable TraceFinding explainWait(List<RankCall> parts) {
    List<RankCall> waiting = parts.stream().filter(p -> p.state() != CallState.COMPLETED).toList();
    boolean isUnfinished = waiting.stream().anyMatch(part -> part.state().isUnfinished());
    boolean isOverdue = waiting.stream().anyMatch(RankCall::isOverdue);
    Set<Integer> silent = new TreeSet<>(isUnfinished ? withoutDump : List.of());
    List<Dump> absent = new ArrayList<>();
    for (Dump dump : absentFrom(parts)) {
      if (waiting.stream().anyMatch(part -> !part.outdates(dump))) {
        absent.add(dump);
      } else if (isOverdue) {
        silent.add(dump.rank());
      }
    }
    if (!silent.isEmpty() && hasDied(waiting)) {
      return noDump(parts, List.copyOf(silent), Weight.DEATH);
    }
    List<RankCall> late = latecomers(waiting);
    if (!absent.isEmpty() || !late.isEmpty()) {
      return missing(parts, absent, late, Weight.ABSENCE);
    }
    if (!silent.isEmpty()) {
      return noDump(parts, List.copyOf(silent), Weight.ABSENCE);
    }
    boolean allWait =
        parts.size() == group.dumps.size()
            && parts.stream().allMatch(part -> part.state().isUnfinished());
    return allWait || isOverdue ? stall(parts, waiting) : null;
  }

  private static boolean hasDied(List<RankCall> waiting) {
    List<RankCall> gaveUp = waiting.stream().filter(part -> part.gaveUpAt() != 0).toList();
    return !gaveUp.isEmpty() && gaveUp.stream().allMatch(RankCall::gaveUpEarly);
  }

  /** The members that have a dump and have not issued this call. */
  private List<Dump> absentFrom(List<RankCall> parts) {
    if (parts.size() == group.dumps.size()) {
      return List.of();
    }
    long sequence = parts.getFirst().call().sequence();
    boolean nobodyFinished = parts.stream().allMatch(part -> part.state().isUnfinished());
    List<Dump> absent = new ArrayList<>();
    for (Dump dump : group.dumps.values()) {
      long position = group.position(dump);
      if (position != GroupView.UNKNOWN
          ? position < sequence
          : isBehindByStatus(dump, sequence, nobodyFinished)) {
        absent.add(dump);
      }
    }
    return absent;
  }

  /** PyTorch's status counts sends and receives too, so it can only prove that a rank is behind. */
  private boolean isBehindByStatus(Dump dump, long sequence, boolean nobodyFinished) {
    Long enqueued = group.name.equals(Dump.WORLD) ? dump.enqueuedByGroupId().get(0L) : null;
    return nobodyFinished || (enqueued != null && enqueued < sequence);
  }

  /** The ranks that made the call only after another had waited out its timeout. */
  private static List<RankCall> latecomers(List<RankCall> waiting) {
    long timedOutAt =
        waiting.stream()
            .filter(part -> part.gaveUpAt() != 0 && !part.gaveUpEarly())
            .mapToLong(RankCall::gaveUpAt)
            .min()
            .orElse(Long.MAX_VALUE);
    List<RankCall> late = waiting.stream().filter(p -> p.call().createdAt() > timedOutAt).toList();
    return late.size() < waiting.size() ? late : List.of();
  }

  /** A call such as a broadcast can complete on every rank that made it. */
  private @Nullable TraceFinding skipped(List<RankCall> parts) {
    List<Dump> absent = absentFrom(parts).stream().filter(parts.getFirst()::longBefore).toList();
    return absent.isEmpty() ? null : missing(parts, absent, List.of(), Weight.LOOSE_END);
  }

  private TraceFinding missing(
      List<RankCall> parts, List<Dump> absent, List<RankCall> late, Weight weight) {
    List<RankCall> punctual = new ArrayList<>(parts);
    Set<Integer> culprits = new TreeSet<>(TracePhrases.ranksOf(late));
    punctual.removeIf(part -> culprits.contains(part.rank()));
    RecordedCall call = punctual.getFirst().call();
    long firstMissed = call.sequence();
    for (Dump dump : absent) {
      culprits.add(dump.rank());
      long next = group.position(dump) + 1;
      if (next < firstMissed && group.rounds.containsKey(next)) {
        firstMissed = next;
      }
    }
    List<Integer> ranks = List.copyOf(culprits);
    String summary =
        TracePhrases.sentence(
            "%s did not call %s%s, which %s did"
                .formatted(
                    TracePhrases.ranks(ranks),
                    TracePhrases.call(call),
                    late.isEmpty() ? "" : " before its timeout",
                    TracePhrases.who(punctual)));
    if (firstMissed < call.sequence()) {
      summary += " The first call that was left out is #" + firstMissed + ".";
    }
    return new TraceFinding(Verdict.MISSING, weight, ranks, false, firstMissed, punctual, summary);
  }

  private static TraceFinding noDump(List<RankCall> parts, List<Integer> silent, Weight weight) {
    RecordedCall call = parts.getFirst().call();
    String summary =
        TracePhrases.sentence(
            "%s left no current dump, and %s could not finish %s"
                .formatted(
                    TracePhrases.ranks(silent), TracePhrases.who(parts), TracePhrases.call(call)));
    return new TraceFinding(
        Verdict.NO_DUMP, weight, silent, false, call.sequence(), parts, summary);
  }

  private TraceFinding stall(List<RankCall> parts, List<RankCall> waiting) {
    if (!group.isMembershipKnown()) {
      if (!worldWithoutDump.isEmpty()) {
        return noDump(parts, worldWithoutDump, Weight.ABSENCE);
      }
      List<Dump> hidden = hiddenMembers(parts.getFirst().call().sequence());
      if (!hidden.isEmpty()) {
        return missing(parts, hidden, List.of(), Weight.ABSENCE);
      }
    }
    RecordedCall call = parts.getFirst().call();
    List<RankCall> queued = parts.stream().filter(p -> p.state() == CallState.SCHEDULED).toList();
    boolean othersRun = parts.stream().anyMatch(part -> part.state() == CallState.STARTED);
    List<Integer> culprits = othersRun ? TracePhrases.ranksOf(queued) : List.of();
    String cause =
        !culprits.isEmpty()
            ? TracePhrases.sentence("it never left the queue of " + TracePhrases.ranks(culprits))
            : group.isMembershipKnown()
                ? "Look at the network and the devices."
                : "The dumps do not list the group's members, so one may never have shown up.";
    String summary =
        "All ranks agree on %s, but %s did not finish it. %s"
            .formatted(TracePhrases.call(call), TracePhrases.who(waiting), cause);
    return new TraceFinding(
        Verdict.ALL_STUCK, Weight.STALL, culprits, false, call.sequence(), parts, summary);
  }

  /**
   * Members of a gloo subgroup whose rings no longer hold any call of it: their status has a group
   * that no entry names, and that stopped just before this call.
   */
  private List<Dump> hiddenMembers(long sequence) {
    List<Dump> hidden = new ArrayList<>();
    for (Dump dump : set.dumps()) {
      if (group.dumps.containsKey(dump.rank()) || dump.isComplete()) {
        continue;
      }
      Set<Long> named = new HashSet<>(Set.of(0L));
      dump.calls().forEach(call -> named.add(call.caller().groupId()));
      for (Map.Entry<Long, Long> status : dump.enqueuedByGroupId().entrySet()) {
        if (!named.contains(status.getKey()) && status.getValue() == sequence - 1) {
          hidden.add(dump);
          break;
        }
      }
    }
    return hidden;
  }
}
