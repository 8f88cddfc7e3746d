package dev.weft.internal.algorithm;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.SerialFold;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Seeded F16 or BF16 inputs for every rank, and the results that F32 arithmetic in any order and
 * one rounding can give, worked out in F64. The inputs repeat with a prime period.
 */
final class NarrowModel {
  private static final int PERIOD = 127;
  private static final double F32_ROUNDOFF = 0x1p-24;

  private final DType type;
  private final ReduceOp op;
  private final int size;
  private final Random random;
  private final short[][] inputs;
  private final float[] least = new float[PERIOD];
  private final float[] most = new float[PERIOD];

  NarrowModel(DType type, ReduceOp op, int size, long seed) {
    this.type = type;
    this.op = op;
    this.size = size;
    random = new Random(seed);
    inputs = new short[size][PERIOD];
    for (int i = 0; i < PERIOD; i++) {
      int kind = i % 5;
      List<Double> column =
          new ArrayList<>(
              IntStream.range(0, size)
                  .mapToObj(k -> op == ReduceOp.PROD ? factor(kind, k) : term(kind, k))
                  .toList());
      Collections.shuffle(column, random);
      for (int rank = 0; rank < size; rank++) {
        inputs[rank][i] = (short) SerialFold.bits(type, column.get(rank));
      }
      bound(i);
    }
  }

  short[] input(int rank, int count) {
    short[] values = new short[count];
    for (int at = 0; at < count; at += PERIOD) {
      System.arraycopy(inputs[rank], 0, values, at, Math.min(PERIOD, count - at));
    }
    return values;
  }

  /** Checks the results of the elements from {@code first} on. */
  void check(short[] results, int first, String call) {
    for (int k = 0; k < results.length; k++) {
      int i = (first + k) % PERIOD;
      float got =
          type == DType.F16
              ? Float.float16ToFloat(results[k])
              : Float.intBitsToFloat(results[k] << 16);
      if (!(got >= least[i] && got <= most[i])) {
        throw new AssertionError(
            "%s: element %d is %s, not from %s to %s"
                .formatted(call, first + k, got, least[i], most[i]));
      }
    }
  }

  private double term(int kind, int k) {
    boolean f16 = type == DType.F16;
    return switch (kind) {
      case 0 -> Math.scalb(random.nextDouble(-1, 1), random.nextInt(-6, 7));
      case 1 -> random.nextDouble(1, 2);
      // Each 1 alone is rounded away.
      case 2 -> k > 0 ? 1 : f16 ? 2048 : 256;
      case 3 -> f16 ? random.nextDouble(33_000, 65_000) * (k % 3 == 2 ? -1 : 1) : nearOverflow(k);
      default -> random.nextInt(-100, 100) * SerialFold.value(type, 1);
    };
  }

  /** BF16's largest value and half a step are infinite in BF16, but not in F32. */
  private static double nearOverflow(int k) {
    return k == 0 ? 0x1.fep127 : k == 1 ? 0x1p119 : -0x1p119;
  }

  /** Large and small factors overflow and underflow F16 in most orders, and F32 in none. */
  private double factor(int kind, int k) {
    double value = random.nextDouble(0.8, 1.25) * (random.nextBoolean() ? 1 : -1);
    return kind < 3 ? value : Math.scalb(value, k % 2 == 0 ? 12 : -12);
  }

  /** Rounding is monotonic, so the ends of the F32 error bound round to the ends of the range. */
  private void bound(int i) {
    double exact = op == ReduceOp.PROD ? 1 : 0;
    double magnitudes = 0;
    for (short[] input : inputs) {
      double value = SerialFold.value(type, input[i]);
      exact = op == ReduceOp.PROD ? exact * value : exact + value;
      magnitudes += Math.abs(value);
    }
    int divisor = op == ReduceOp.AVG ? size : 1;
    double relative = size * F32_ROUNDOFF / (1 - size * F32_ROUNDOFF);
    double error = relative * (op == ReduceOp.PROD ? Math.abs(exact) : magnitudes) / divisor;
    least[i] = rounded(exact / divisor - error - Float.MIN_VALUE);
    most[i] = rounded(exact / divisor + error + Float.MIN_VALUE);
  }

  private float rounded(double value) {
    return (float) SerialFold.value(type, SerialFold.bits(type, value));
  }
}
