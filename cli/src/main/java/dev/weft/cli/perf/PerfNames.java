package dev.weft.cli.perf;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.text.ByteSizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Parses and prints the names of collectives, types and operators, and sizes. It takes both
 * nccl-tests' spelling and Weft's.
 */
final class PerfNames {
  private static final long LARGEST = 1L << 50;

  private PerfNames() {}

  static String of(DType type) {
    return switch (type) {
      case BOOL, COMPLEX64 -> type.name().toLowerCase(Locale.ROOT);
      case I8, I16, I32, I64 -> "int" + 8 * type.byteSize();
      case U8, U16, U32, U64 -> "uint" + 8 * type.byteSize();
      case F16 -> "half";
      case BF16 -> "bfloat16";
      case F8_E4M3 -> "f8e4m3";
      case F8_E5M2 -> "f8e5m2";
      case F32 -> "float";
      case F64 -> "double";
    };
  }

  static String of(@Nullable ReduceOp op) {
    return op == null ? "none" : op.name().toLowerCase(Locale.ROOT);
  }

  static Collective collective(String word) {
    return find("collective", word.replace("_perf", ""), Collective.values(), Collective::label);
  }

  static BufferKind memory(String word) {
    return find("--memory", word, BufferKind.values(), BufferKind::label);
  }

  static List<DType> types(String words) {
    String shortened =
        words
            .toLowerCase(Locale.ROOT)
            .replaceAll("(float|fp)(?=\\d)", "f")
            .replace("e4m3fn", "e4m3");
    return findAll("type", shortened, DType.values(), PerfNames::of);
  }

  static List<ReduceOp> ops(String words) {
    return findAll("operator", words, ReduceOp.values(), PerfNames::of);
  }

  static long size(String flag, String text) {
    return ByteSizes.parse(text, LARGEST)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    flag + " is '" + text + "'; give a size in bytes, such as 8, 64K, 1.5M or 2G"));
  }

  private static <E extends Enum<E>> List<E> findAll(
      String what, String words, E[] choices, Function<E, String> label) {
    if (words.equalsIgnoreCase("all")) {
      return List.of(choices);
    }
    List<E> found = new ArrayList<>();
    for (String word : words.split(",", -1)) {
      found.add(find(what, word, choices, label));
    }
    return List.copyOf(found);
  }

  private static <E extends Enum<E>> E find(
      String what, String word, E[] choices, Function<E, String> label) {
    List<String> labels = new ArrayList<>();
    for (E choice : choices) {
      labels.add(label.apply(choice));
      if (bare(word).equals(bare(choice.name())) || bare(word).equals(bare(labels.getLast()))) {
        return choice;
      }
    }
    throw new IllegalArgumentException(
        "unknown " + what + " '" + word + "'; choose from " + String.join(", ", labels));
  }

  private static String bare(String word) {
    return word.strip().toLowerCase(Locale.ROOT).replace("-", "").replace("_", "");
  }
}
