package dev.weft.cli.analysis;

import dev.weft.cli.analysis.TraceFinding.Weight;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Pairs a group's sends with its receives, and finds the first fault between each two ranks. */
final class MessageCheck {
  /** One end of the messages from one rank to another; both are ranks of the group. */
  private record End(int from, int to, boolean sends) {
    End opposite() {
      return new End(from, to, !sends);
    }

    int own() {
      return sends ? from : to;
    }

    int peer() {
      return sends ? to : from;
    }
  }

  private final GroupView group;
  private final Map<End, NavigableMap<Long, RankCall>> ends = new LinkedHashMap<>();

  MessageCheck(GroupView group) {
    this.group = group;
    // NCCL keeps the state of a batch in its closing entry, which has the same number.
    Map<List<Long>, RecordedCall> batches = new HashMap<>();
    for (RankCall part : group.messages) {
      batches.put(batchOf(part), part.call());
    }
    for (RankCall part : group.messages) {
      RecordedCall call = part.call();
      RecordedArguments signature = call.signature();
      boolean isPending = batches.getOrDefault(batchOf(part), call).state().isUnfinished();
      if (signature.destination() >= 0) {
        add(new End(signature.self(), signature.destination(), true), part, isPending);
      }
      if (signature.source() >= 0) {
        add(new End(signature.source(), signature.self(), false), part, isPending);
      }
    }
  }

  List<TraceFinding> run() {
    List<TraceFinding> findings = new ArrayList<>();
    ends.forEach(
        (end, parts) -> {
          for (Map.Entry<Long, RankCall> message : parts.entrySet()) {
            TraceFinding finding = check(end, message.getKey(), message.getValue());
            if (finding != null) {
              findings.add(finding);
              return;
            }
          }
        });
    return findings;
  }

  private static List<Long> batchOf(RankCall part) {
    return List.of((long) part.rank(), part.call().p2pSequence());
  }

  /** PyTorch does not number the messages of a pair, so only its unfinished ones are lined up. */
  private void add(End end, RankCall part, boolean isPending) {
    long index = end.sends() ? part.call().sendIndex() : part.call().receiveIndex();
    if (end.peer() < group.members().size() && (index > 0 || isPending)) {
      NavigableMap<Long, RankCall> parts = ends.computeIfAbsent(end, _ -> new TreeMap<>());
      parts.put(index > 0 ? index : parts.size() + 1, part);
    }
  }

  private @Nullable TraceFinding check(End end, long index, RankCall part) {
    int peer = group.members().get(end.peer());
    Dump peerDump = group.dumps.get(peer);
    NavigableMap<Long, RankCall> opposite = ends.get(end.opposite());
    RankCall match = opposite == null ? null : opposite.get(index);
    boolean isDone = part.state() == CallState.COMPLETED;
    if (match != null) {
      return end.sends() ? compare(part, match) : null;
    }
    if (peerDump == null || part.outdates(peerDump)) {
      boolean isSuspect = !isDone && (peerDump == null || part.isOverdue());
      return isSuspect ? noDump(part, peer) : null;
    }
    GroupState state = group.states.get(peer);
    if (state != null
        && (end.sends() ? state.received() : state.sent()).getOrDefault(end.own(), 0L) >= index) {
      return null;
    }
    if (isDone && (state == null || !part.longBefore(peerDump))) {
      return null;
    }
    String summary =
        "Rank %s called %s, but rank %s did not call the matching %s."
            .formatted(
                part.rank(), TracePhrases.call(part.call()), peer, end.sends() ? "recv" : "send");
    Weight weight = isDone ? Weight.LOOSE_END : Weight.ABSENCE;
    return blame(Verdict.UNMATCHED_SEND_RECV, weight, peer, part, summary);
  }

  private static @Nullable TraceFinding compare(RankCall send, RankCall receive) {
    List<RankCall> parts = List.of(send, receive);
    long sent = send.call().signature().inputElements();
    long expected = receive.call().signature().outputElements();
    long sequence = send.call().sequence();
    if (sent != expected) {
      String summary =
          "Rank %s sends %s elements in %s, but rank %s expects %s."
              .formatted(
                  send.rank(), sent, TracePhrases.call(send.call()), receive.rank(), expected);
      List<Integer> both = TracePhrases.ranksOf(parts);
      return new TraceFinding(
          Verdict.SIZE_MISMATCH,
          Weight.DISAGREEMENT,
          both,
          both.size() > 1,
          sequence,
          parts,
          summary);
    }
    if (!send.state().isUnfinished() || !receive.state().isUnfinished()) {
      return null;
    }
    String summary =
        "Rank %s called %s and rank %s its match, but neither finished."
            .formatted(send.rank(), TracePhrases.call(send.call()), receive.rank());
    return new TraceFinding(
        Verdict.ALL_STUCK, Weight.STALL, List.of(), false, sequence, parts, summary);
  }

  private static TraceFinding noDump(RankCall part, int peer) {
    String summary =
        "Rank %s left no current dump, and rank %s could not finish %s."
            .formatted(peer, part.rank(), TracePhrases.call(part.call()));
    Weight weight = part.gaveUpEarly() ? Weight.DEATH : Weight.ABSENCE;
    return blame(Verdict.NO_DUMP, weight, peer, part, summary);
  }

  private static TraceFinding blame(
      Verdict verdict, Weight weight, int peer, RankCall part, String summary) {
    return new TraceFinding(
        verdict, weight, List.of(peer), false, part.call().sequence(), List.of(part), summary);
  }
}
