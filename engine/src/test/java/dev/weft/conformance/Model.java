package dev.weft.conformance;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples;
import dev.weft.internal.kernel.Samples.Pair;
import dev.weft.internal.kernel.SerialFold;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * Every rank's data in one call, and the serial result, all computed from the call's seed.
 *
 * <p>Data repeats with a prime period, so that a large result is cheap to compute and a piece in
 * the wrong place still shows.
 */
final class Model {
  private static final int ELEMENT_PERIOD = 251;
  private static final int BYTE_PERIOD = 4099;
  private static final int LARGEST_IN_FP8 = 64;
  private static final int LARGEST_EXACT_IN_BF16 = 256;
  private static final int LARGEST_EXACT_IN_F16 = 2048;
  private static final double[] SPECIALS = {
    Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 0.0, -0.0
  };

  private final int size;
  private final boolean canonical;
  private final long seed;

  Model(int size, boolean canonical, long seed) {
    this.size = size;
    this.canonical = canonical;
    this.seed = seed;
  }

  /** What one rank has for another, or for all if {@code to} is 0. */
  byte[] block(int from, int to, long bytes) {
    byte[] period = new byte[(int) Math.min(bytes, BYTE_PERIOD)];
    new SplittableRandom(seed + 1_000_003L * from + to).nextBytes(period);
    return repeat(period, bytes);
  }

  byte[] input(Pair pair, int rank, long count) {
    return repeat(period(pair, rank, count), count * pair.type().byteSize());
  }

  byte[] reduced(Pair pair, long count) {
    if (size == 1) {
      return input(pair, 0, count);
    }
    List<byte[]> periods = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      periods.add(period(pair, rank, count));
    }
    return repeat(SerialFold.of(pair.type(), pair.op(), periods), count * pair.type().byteSize());
  }

  private byte[] period(Pair pair, int rank, long count) {
    int elements = (int) Math.min(count, ELEMENT_PERIOD);
    boolean rounds =
        Samples.isFloating(pair.type()) && pair.op() != ReduceOp.MIN && pair.op() != ReduceOp.MAX;
    return rounds && !canonical
        ? exact(pair, rank, elements)
        : Samples.mixed(pair.type(), elements, seed + rank);
  }

  /**
   * Values that never round in F32, so that every order of folding must give the serial result.
   * Their partial results do not fit the narrow types.
   */
  private byte[] exact(Pair pair, int rank, int elements) {
    DType part = pair.type() == DType.COMPLEX64 ? DType.F32 : pair.type();
    int width = part.byteSize();
    byte[] data = new byte[elements * pair.type().byteSize()];
    SplittableRandom random = new SplittableRandom(seed + rank);
    int largest =
        width == 1
            ? LARGEST_IN_FP8
            : part == DType.BF16 ? LARGEST_EXACT_IN_BF16 : LARGEST_EXACT_IN_F16;
    for (int i = 0; i < data.length / width; i++) {
      double value;
      if (i % 11 == 3) {
        value = SPECIALS[random.nextInt(SPECIALS.length)];
      } else if (i % 11 == 7) {
        value = -0.0;
      } else if (pair.op() == ReduceOp.PROD) {
        value =
            Math.scalb(random.nextBoolean() ? 1.0 : -1.0, rank < 12 ? random.nextInt(-8, 9) : 0);
      } else {
        value = random.nextInt(-largest, largest + 1);
      }
      SerialFold.write(
          data, i * width, width, Double.isNaN(value) ? -1 : SerialFold.bits(part, value));
    }
    return data;
  }

  private static byte[] repeat(byte[] period, long bytes) {
    byte[] all = new byte[Math.toIntExact(bytes)];
    for (int at = 0; at < all.length; at += period.length) {
      System.arraycopy(period, 0, all, at, Math.min(period.length, all.length - at));
    }
    return all;
  }
}
