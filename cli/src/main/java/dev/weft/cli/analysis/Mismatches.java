package dev.weft.cli.analysis;

import dev.weft.internal.blame.MajorityVote;
import dev.weft.internal.recorder.dump.RecordedArguments;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Compares what the ranks of one collective asked for, and lets the majority decide. */
final class Mismatches {
  /** Something that must be equal on all ranks; a rank whose value is null has no vote. */
  private record Aspect(
      Verdict verdict, String name, Function<RecordedArguments, @Nullable Object> value) {}

  private static final List<Aspect> ASPECTS =
      List.of(
          new Aspect(Verdict.OP_MISMATCH, "operation", Mismatches::operation),
          new Aspect(Verdict.OP_MISMATCH, "label", RecordedArguments::label),
          new Aspect(
              Verdict.DTYPE_MISMATCH,
              "element type",
              call -> call.types().isEmpty() || isBarrier(call) ? null : call.types()),
          new Aspect(Verdict.OP_MISMATCH, "operator", RecordedArguments::reduceOp),
          new Aspect(Verdict.OP_MISMATCH, "root", RecordedArguments::root),
          new Aspect(Verdict.SIZE_MISMATCH, "size", Mismatches::commonSize));

  private Mismatches() {}

  /** The first aspect on which the members of a collective disagree. */
  static @Nullable TraceFinding find(GroupCalls group, Round round) {
    RecordedArguments first = round.call(0).signature();
    boolean isWhole = group.isMembershipKnown() && round.size() == group.members().size();
    boolean mustBalance = isWhole && first.operation().startsWith("all_to_all");
    if (round.isUniform() && (!mustBalance || first.inputElements() == first.outputElements())) {
      return null;
    }
    List<RankCall> parts = round.parts();
    for (Aspect aspect : ASPECTS) {
      if (differ(round, aspect.value())) {
        return finding(
            aspect.verdict(), "the " + aspect.name(), parts, vote(parts, aspect.value()));
      }
    }
    // Older versions of PyTorch record only the first of NCCL's tensors, so an exchange that
    // finished is believed.
    boolean isBelieved = group.isOnDevice() && RankCall.notCompleted(parts).size() < parts.size();
    return mustBalance && !isBelieved ? unbalanced(parts) : null;
  }

  /** What a send and its receive disagree on, if anything. Neither is the more credible. */
  static @Nullable TraceFinding find(RankCall send, RankCall receive) {
    long sent = send.call().signature().inputElements();
    long expected = receive.call().signature().outputElements();
    boolean labelsDiffer =
        !send.call().signature().label().equals(receive.call().signature().label());
    if (sent == expected && !labelsDiffer) {
      return null;
    }
    String call = TracePhrases.call(send.call());
    String summary =
        labelsDiffer
            ? "Ranks disagree on the label of %s: rank %s called %s; rank %s called %s."
                .formatted(call, send.rank(), arguments(send), receive.rank(), arguments(receive))
            : "Rank %s sends %s elements in %s, but rank %s expects %s."
                .formatted(send.rank(), sent, call, receive.rank(), expected);
    List<RankCall> parts = List.of(send, receive);
    List<Integer> both = TracePhrases.ranksOf(parts);
    return new TraceFinding(
        labelsDiffer ? Verdict.OP_MISMATCH : Verdict.SIZE_MISMATCH,
        Evidence.ARGUMENTS_DIFFER,
        both,
        both.size() > 1,
        send.call().sequence(),
        parts,
        summary);
  }

  private static boolean differ(Round round, Function<RecordedArguments, @Nullable Object> aspect) {
    Object seen = null;
    for (int i = 0; i < round.size(); i++) {
      Object value = aspect.apply(round.call(i).signature());
      if (seen == null) {
        seen = value;
      } else if (value != null && !value.equals(seen)) {
        return true;
      }
    }
    return false;
  }

  /** A batch's closing entry does not tell what the batch was, if the dump lacks its members. */
  private static @Nullable String operation(RecordedArguments call) {
    return call.operation().equals("coalesced") && call.inputSizes().isEmpty()
        ? null
        : call.operation();
  }

  /** The number of elements that all ranks must agree on, where the others may legally differ. */
  private static @Nullable Long commonSize(RecordedArguments call) {
    return switch (call.operation()) {
      case "all_reduce",
          "all_reduce_bucket",
          "allreduce_coalesced",
          "broadcast",
          "broadcast_bucket",
          "_broadcast_oop",
          "reduce",
          "_reduce_oop" ->
          Math.max(call.inputElements(), call.outputElements());
      case "gather",
          "reduce_scatter",
          "reduce_scatter_bucket",
          "reduce_scatter_uneven",
          "_reduce_scatter_base",
          "reduce_scatter_tensor_coalesced" ->
          call.inputElements();
      case "scatter" -> share(call);
      // With blocks of different sizes, NCCL makes a batch with a broadcast or reduce for each.
      case "ALLGATHER_coalesced", "REDUCE_SCATTER_coalesced" ->
          call.inputSizes().isEmpty() ? null : call.inputElements();
      case "all_gather",
          "all_gather_bucket",
          "all_gather_uneven",
          "_all_gather_base",
          "all_gather_into_tensor_coalesced" ->
          call.outputElements();
      // PyTorch uses this name for uneven exchanges too.
      case "all_to_all" ->
          call.backend().equals(RecordedArguments.WEFT) ? call.inputElements() : null;
      default -> null;
    };
  }

  /**
   * A rank's share is the output in gloo and the input in NCCL. The other side is more, or none.
   */
  private static long share(RecordedArguments scatter) {
    long least = Math.min(scatter.inputElements(), scatter.outputElements());
    return least > 0 ? least : Math.max(scatter.inputElements(), scatter.outputElements());
  }

  private static boolean isBarrier(RecordedArguments call) {
    return call.operation().endsWith("barrier");
  }

  /** Shares may differ, but all that is sent must be received. */
  private static @Nullable TraceFinding unbalanced(List<RankCall> parts) {
    long balance = 0;
    for (RankCall part : parts) {
      balance += part.call().signature().inputElements() - part.call().signature().outputElements();
    }
    if (balance == 0 && !isEvenWithOddSizes(parts)) {
      return null;
    }
    MajorityVote<Object, RankCall> vote =
        vote(parts, call -> List.of(call.inputElements(), call.outputElements()));
    return finding(Verdict.SIZE_MISMATCH, "the size", parts, vote);
  }

  /**
   * A rank with a larger or smaller buffer on both sides keeps the balance. That is legal in an
   * uneven exchange, so it counts only if nobody could finish.
   */
  private static boolean isEvenWithOddSizes(List<RankCall> parts) {
    MajorityVote<Object, RankCall> sizes = vote(parts, RecordedArguments::inputElements);
    // PyTorch gives uneven exchanges the same name, and they have no usual size.
    return parts.getFirst().call().signature().operation().equals("all_to_all")
        && parts.stream().allMatch(Mismatches::isStuckInEvenExchange)
        && sizes.differs()
        && (!parts.getFirst().log().isOnDevice || (!sizes.isTie() && sizes.suspects().size() == 1));
  }

  private static boolean isStuckInEvenExchange(RankCall part) {
    RecordedArguments call = part.call().signature();
    return part.log().isFirstUnfinished(part.call())
        && part.isRunning()
        && call.inputElements() == call.outputElements();
  }

  private static MajorityVote<Object, RankCall> vote(
      List<RankCall> parts, Function<RecordedArguments, @Nullable Object> aspect) {
    MajorityVote<Object, RankCall> vote = new MajorityVote<>();
    for (RankCall part : parts) {
      Object value = aspect.apply(part.call().signature());
      if (value != null) {
        vote.add(part, value);
      }
    }
    return vote;
  }

  private static TraceFinding finding(
      Verdict verdict, String subject, List<RankCall> parts, MajorityVote<Object, RankCall> vote) {
    List<List<RankCall>> sides = vote.largestFirst();
    List<String> claims =
        sides.reversed().stream()
            .map(side -> TracePhrases.who(side) + " called " + arguments(side.getFirst()))
            .toList();
    RankCall usual = sides.getFirst().getFirst();
    String summary =
        "Ranks disagree on %s of collective #%s of %s: %s."
            .formatted(
                subject,
                usual.call().sequence(),
                TracePhrases.group(usual.call().caller()),
                TracePhrases.some(claims, "; "));
    return new TraceFinding(
        verdict,
        Evidence.ARGUMENTS_DIFFER,
        TracePhrases.ranksOf(vote.suspects()),
        vote.isTie(),
        usual.call().sequence(),
        parts,
        summary);
  }

  private static String arguments(RankCall part) {
    return TracePhrases.arguments(part.call().signature());
  }
}
