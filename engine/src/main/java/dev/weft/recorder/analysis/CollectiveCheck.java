package dev.weft.recorder.analysis;

import dev.weft.recorder.analysis.Finding.Weight;
import dev.weft.recorder.dump.Call;
import dev.weft.recorder.dump.CallState;
import dev.weft.recorder.dump.Dump;
import dev.weft.recorder.dump.DumpSet;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Finds a group's first collective that went wrong. What follows it is only noise. */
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

  @Nullable Finding run() {
    Finding looseEnd = null;
    for (List<Part> parts : group.rounds.values()) {
      boolean isWhole = group.isMembershipKnown() && parts.size() == group.members().size();
      Finding finding = Mismatches.find(parts, isWhole);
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

  private @Nullable Finding explainWait(List<Part> parts) {
    List<Part> waiting = parts.stream().filter(p -> p.state() != CallState.COMPLETED).toList();
    boolean isUnfinished = waiting.stream().anyMatch(part -> part.state().isUnfinished());
    boolean isOverdue = waiting.stream().anyMatch(Part::isOverdue);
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
    List<Part> late = latecomers(waiting);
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

  private static boolean hasDied(List<Part> waiting) {
    List<Part> gaveUp = waiting.stream().filter(part -> part.gaveUpAt() != 0).toList();
    return !gaveUp.isEmpty() && gaveUp.stream().allMatch(Part::gaveUpEarly);
  }

  /** The members that have a dump and have not issued this call. */
  private List<Dump> absentFrom(List<Part> parts) {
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
  private static List<Part> latecomers(List<Part> waiting) {
    long timedOutAt =
        waiting.stream()
            .filter(part -> part.gaveUpAt() != 0 && !part.gaveUpEarly())
            .mapToLong(Part::gaveUpAt)
            .min()
            .orElse(Long.MAX_VALUE);
    List<Part> late = waiting.stream().filter(p -> p.call().createdAt() > timedOutAt).toList();
    return late.size() < waiting.size() ? late : List.of();
  }

  /** A call such as a broadcast can complete on every rank that made it. */
  private @Nullable Finding skipped(List<Part> parts) {
    List<Dump> absent = absentFrom(parts).stream().filter(parts.getFirst()::longBefore).toList();
    return absent.isEmpty() ? null : missing(parts, absent, List.of(), Weight.LOOSE_END);
  }

  private Finding missing(List<Part> parts, List<Dump> absent, List<Part> late, Weight weight) {
    List<Part> punctual = new ArrayList<>(parts);
    Set<Integer> culprits = new TreeSet<>(Words.ranksOf(late));
    punctual.removeIf(part -> culprits.contains(part.rank()));
    Call call = punctual.getFirst().call();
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
        Words.sentence(
            "%s did not call %s%s, which %s did"
                .formatted(
                    Words.ranks(ranks),
                    Words.call(call),
                    late.isEmpty() ? "" : " before its timeout",
                    Words.who(punctual)));
    if (firstMissed < call.sequence()) {
      summary += " The first call that was left out is #" + firstMissed + ".";
    }
    return new Finding(Verdict.MISSING, weight, ranks, false, firstMissed, punctual, summary);
  }

  private static Finding noDump(List<Part> parts, List<Integer> silent, Weight weight) {
    Call call = parts.getFirst().call();
    String summary =
        Words.sentence(
            "%s left no current dump, and %s could not finish %s"
                .formatted(Words.ranks(silent), Words.who(parts), Words.call(call)));
    return new Finding(Verdict.NO_DUMP, weight, silent, false, call.sequence(), parts, summary);
  }

  private Finding stall(List<Part> parts, List<Part> waiting) {
    if (!group.isMembershipKnown()) {
      if (!worldWithoutDump.isEmpty()) {
        return noDump(parts, worldWithoutDump, Weight.ABSENCE);
      }
      List<Dump> hidden = hiddenMembers(parts.getFirst().call().sequence());
      if (!hidden.isEmpty()) {
        return missing(parts, hidden, List.of(), Weight.ABSENCE);
      }
    }
    Call call = parts.getFirst().call();
    List<Part> queued = parts.stream().filter(p -> p.state() == CallState.SCHEDULED).toList();
    boolean othersRun = parts.stream().anyMatch(part -> part.state() == CallState.STARTED);
    List<Integer> culprits = othersRun ? Words.ranksOf(queued) : List.of();
    String cause =
        !culprits.isEmpty()
            ? Words.sentence("it never left the queue of " + Words.ranks(culprits))
            : group.isMembershipKnown()
                ? "Look at the network and the devices."
                : "The dumps do not list the group's members, so one may never have shown up.";
    String summary =
        "All ranks agree on %s, but %s did not finish it. %s"
            .formatted(Words.call(call), Words.who(waiting), cause);
    return new Finding(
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
