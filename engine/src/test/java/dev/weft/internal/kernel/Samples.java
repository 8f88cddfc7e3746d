package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Seeded inputs for reductions. */
public final class Samples {
  /** A type with an operator that it supports. */
  public record Pair(DType type, ReduceOp op) {
    @Override
    public String toString() {
      return type + " " + op;
    }
  }

  private Samples() {}

  public static List<Pair> everyPair() {
    List<Pair> pairs = new ArrayList<>();
    for (DType type : DType.values()) {
      for (ReduceOp op : ReduceOp.values()) {
        if (type.supports(op)) {
          pairs.add(new Pair(type, op));
        }
      }
    }
    return pairs;
  }

  public static boolean isFloating(DType type) {
    return type.supports(ReduceOp.AVG);
  }

  /**
   * One rank's input. Which positions are special depends only on the position, so that special
   * values meet each other, and a NaN does not swallow every result when there are many ranks.
   */
  public static byte[] mixed(DType type, int count, long seed) {
    DType part = type == DType.COMPLEX64 ? DType.F32 : type;
    int size = part.byteSize();
    byte[] data = new byte[count * type.byteSize()];
    long[] specials = specials(part);
    SplittableRandom random = new SplittableRandom(seed);
    for (int i = 0; i < data.length / size; i++) {
      long bits =
          switch (i % 7) {
            case 1, 4 -> specials[random.nextInt(specials.length)];
            case 2 -> random.nextLong();
            case 5 -> specials[random.nextInt(2)];
            default -> ordinary(part, random);
          };
      SerialFold.write(data, i * size, size, bits);
    }
    return data;
  }

  /** Values whose sums and products round, so that the order of the fold shows in the result. */
  private static long ordinary(DType type, SplittableRandom random) {
    return isFloating(type)
        ? SerialFold.bits(type, random.nextDouble(-2, 2))
        : random.nextLong() | 1;
  }

  /** Zero, then the lone top bit, then the other edges of a type. */
  static long[] specials(DType type) {
    long top = 1L << (8 * type.byteSize() - 1);
    if (!isFloating(type)) {
      return new long[] {0, top, 1, 2, -1, -2, top - 1, top + 1};
    }
    long infinity = SerialFold.bits(type, Double.POSITIVE_INFINITY);
    // F8_E4M3 has its NaN in place of an infinity.
    long leastNormal = type == DType.F8_E4M3 ? 8 : Long.lowestOneBit(infinity);
    long one = SerialFold.bits(type, 1);
    return new long[] {
      0,
      top,
      1,
      top | 1,
      leastNormal - 1,
      leastNormal,
      one,
      one + 1,
      top | one,
      infinity - 1,
      top | (infinity - 1),
      infinity,
      top | infinity,
      infinity + 1,
      -1,
      SerialFold.bits(type, Double.NaN)
    };
  }
}
