package dev.weft.recorder.analysis;

import dev.weft.recorder.analysis.Finding.Weight;
import dev.weft.recorder.dump.Signature;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Compares what the ranks of one collective asked for, and lets the majority decide. */
final class Mismatches {
  /** Something that must be equal on all ranks; a rank whose value is null has no vote. */
  private record Aspect(
      Verdict verdict, String name, Function<Signature, @Nullable Object> value) {}

  private static final List<Aspect> ASPECTS =
      List.of(
          new Aspect(Verdict.OP_MISMATCH, "operation", Signature::operation),
          new Aspect(
              Verdict.DTYPE_MISMATCH,
              "element type",
              call -> call.types().isEmpty() || isBarrier(call) ? null : call.types()),
          new Aspect(Verdict.OP_MISMATCH, "operator", Signature::reduceOp),
          new Aspect(Verdict.OP_MISMATCH, "root", Signature::root),
          new Aspect(Verdict.SIZE_MISMATCH, "size", Mismatches::commonSize));

  private Mismatches() {}

  /** The first aspect on which the parts disagree; {@code isWhole} if no member is lacking. */
  static @Nullable Finding find(List<Part> parts, boolean isWhole) {
    Signature first = parts.getFirst().call().signature();
    if (parts.stream().anyMatch(part -> !first.equals(part.call().signature()))) {
      for (Aspect aspect : ASPECTS) {
        List<List<Part>> camps = camps(parts, aspect.value());
        if (camps.size() > 1) {
          return finding(aspect.verdict(), "the " + aspect.name(), parts, camps);
        }
      }
    }
    return isWhole && first.operation().startsWith("all_to_all") ? unbalanced(parts) : null;
  }

  /** The number of elements that all ranks must agree on, where the others may legally differ. */
  private static @Nullable Long commonSize(Signature call) {
    return switch (call.operation()) {
      case "all_reduce",
          "all_reduce_bucket",
          "allreduce_coalesced",
          "broadcast",
          "_broadcast_oop",
          "reduce",
          "_reduce_oop" ->
          Math.max(call.inputElements(), call.outputElements());
      case "gather",
          "reduce_scatter",
          "reduce_scatter_uneven",
          "_reduce_scatter_base",
          "reduce_scatter_tensor_coalesced" ->
          call.inputElements();
      case "scatter",
          "all_gather",
          "all_gather_uneven",
          "_all_gather_base",
          "all_gather_into_tensor_coalesced" ->
          call.outputElements();
      // PyTorch uses this name for uneven exchanges too.
      case "all_to_all" -> call.backend().equals(Signature.WEFT) ? call.inputElements() : null;
      default -> null;
    };
  }

  private static boolean isBarrier(Signature call) {
    return call.operation().endsWith("barrier");
  }

  /** Shares may differ, but all that is sent must be received. */
  private static @Nullable Finding unbalanced(List<Part> parts) {
    long balance = 0;
    for (Part part : parts) {
      balance += part.call().signature().inputElements() - part.call().signature().outputElements();
    }
    if (balance == 0 && !isEvenWithOddSizes(parts)) {
      return null;
    }
    List<List<Part>> camps =
        camps(parts, call -> List.of(call.inputElements(), call.outputElements()));
    return finding(Verdict.SIZE_MISMATCH, "the size", parts, camps);
  }

  /**
   * A rank with a larger or smaller buffer on both sides keeps the balance. That is legal in an
   * uneven exchange, so it counts only if nobody could finish.
   */
  private static boolean isEvenWithOddSizes(List<Part> parts) {
    return parts.getFirst().call().signature().operation().equals("all_to_all")
        && parts.stream().allMatch(Mismatches::isStuckInEvenExchange)
        && camps(parts, Signature::inputElements).size() > 1;
  }

  private static boolean isStuckInEvenExchange(Part part) {
    Signature call = part.call().signature();
    return part.state().isUnfinished() && call.inputElements() == call.outputElements();
  }

  /** The parts by their value, largest camp first. */
  private static List<List<Part>> camps(
      List<Part> parts, Function<Signature, @Nullable Object> value) {
    Map<Object, List<Part>> camps = new LinkedHashMap<>();
    for (Part part : parts) {
      Object vote = value.apply(part.call().signature());
      if (vote != null) {
        camps.computeIfAbsent(vote, _ -> new ArrayList<>()).add(part);
      }
    }
    return camps.values().stream().sorted(Comparator.comparingInt(camp -> -camp.size())).toList();
  }

  private static Finding finding(
      Verdict verdict, String subject, List<Part> parts, List<List<Part>> camps) {
    boolean isTie = camps.size() == 1 || camps.get(0).size() == camps.get(1).size();
    List<Part> odd = camps.stream().skip(isTie ? 0 : 1).flatMap(List::stream).toList();
    List<String> claims =
        camps.reversed().stream()
            .map(camp -> Words.who(camp) + " called " + arguments(camp.getFirst()))
            .toList();
    Part usual = camps.getFirst().getFirst();
    String summary =
        "Ranks disagree on %s of collective #%s of %s: %s."
            .formatted(
                subject,
                usual.call().sequence(),
                Words.group(usual.call().caller()),
                Words.some(claims, "; "));
    return new Finding(
        verdict,
        Weight.DISAGREEMENT,
        Words.ranksOf(odd),
        isTie,
        usual.call().sequence(),
        parts,
        summary);
  }

  private static String arguments(Part part) {
    return Words.arguments(part.call().signature());
  }
}
