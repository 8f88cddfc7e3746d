package dev.weft.internal.failure;

import dev.weft.internal.call.CallSignature;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/** Who called what as one collective of a group. */
final class SignatureVote {
  private final int size;
  private final long sequence;
  private final Map<CallSignature, List<Integer>> callers = new LinkedHashMap<>();
  private final TreeSet<Integer> missing = new TreeSet<>();

  SignatureVote(List<Integer> members, Map<Integer, RankStatus> answers, long sequence) {
    this.sequence = sequence;
    size = members.size();
    missing.addAll(members);
    for (int member : members) {
      RankStatus status = answers.get(member);
      CallSignature signature = status == null ? null : status.signature();
      if (signature != null) {
        add(member, signature);
      }
    }
  }

  void add(int rank, CallSignature signature) {
    if (missing.remove(rank)) {
      callers.computeIfAbsent(signature, unused -> new ArrayList<>()).add(rank);
    }
  }

  List<Integer> missing() {
    return List.copyOf(missing);
  }

  boolean differs() {
    return callers.size() > 1;
  }

  /** Whether the missing ranks can no longer change who is in the minority. */
  boolean hasMajority() {
    return differs() && 2 * largest() > size;
  }

  /** Everyone outside the largest camp is a culprit; on a tie for that place, everyone is. */
  Failure verdict() {
    int largest = largest();
    boolean tie = callers.values().stream().filter(camp -> camp.size() == largest).count() > 1;
    List<Map.Entry<CallSignature, List<Integer>>> camps = new ArrayList<>(callers.entrySet());
    camps.sort(Comparator.comparingInt(camp -> camp.getValue().size()));
    List<Integer> culprits = new ArrayList<>();
    List<String> clauses = new ArrayList<>();
    for (Map.Entry<CallSignature, List<Integer>> camp : camps) {
      clauses.add(MessageFormats.ranks(camp.getValue()) + " called " + camp.getKey().describe());
      if (tie || camp.getValue().size() < largest) {
        culprits.addAll(camp.getValue());
      }
    }
    if (!missing.isEmpty()) {
      clauses.add(MessageFormats.ranks(missing) + " had not been heard from");
    }
    return new Failure(
        Failure.Kind.MISMATCH,
        "ranks disagree on collective "
            + sequence
            + ": "
            + Phrases.clauses(clauses)
            + ". Every rank must make the same calls in the same order",
        culprits);
  }

  private int largest() {
    return callers.values().stream().mapToInt(List::size).max().orElse(0);
  }
}
