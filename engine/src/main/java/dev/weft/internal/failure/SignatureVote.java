package dev.weft.internal.failure;

import dev.weft.internal.blame.MajorityVote;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/** Who called what as one collective of a group. */
final class SignatureVote {
  private final int size;
  private final long sequence;
  private final MajorityVote<CallSignature, Integer> callers = new MajorityVote<>();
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
      callers.add(rank, signature);
    }
  }

  /** Adds a signature from a message, with the label of any rank that made the same call. */
  void addSeen(int rank, CallSignature seen) {
    add(
        rank,
        callers.byValue().keySet().stream()
            .filter(known -> known.stamp() == seen.stamp() && known.extent() == seen.extent())
            .findAny()
            .orElse(seen));
  }

  List<Integer> missing() {
    return List.copyOf(missing);
  }

  boolean differs() {
    return callers.differs();
  }

  /** Whether the missing ranks can no longer change who is in the minority. */
  boolean hasMajority() {
    return differs() && 2 * callers.largestFirst().getFirst().size() > size;
  }

  Failure verdict() {
    List<String> clauses = new ArrayList<>();
    callers.byValue().entrySet().stream()
        .sorted(Comparator.comparingInt(same -> same.getValue().size()))
        .forEach(
            same ->
                clauses.add(
                    MessageFormats.ranks(same.getValue()) + " called " + same.getKey().describe()));
    if (!missing.isEmpty()) {
      clauses.add(MessageFormats.ranks(missing) + " had not been heard from");
    }
    boolean labelled = callers.byValue().keySet().stream().anyMatch(CallSignature::isLabelled);
    return new Failure(
        Failure.Kind.MISMATCH,
        "ranks disagree on collective "
            + sequence
            + ": "
            + MessageFormats.clauses(clauses)
            + ". Every rank must make the same calls in the same order"
            + (labelled ? ", with the same labels" : ""),
        callers.suspects());
  }
}
