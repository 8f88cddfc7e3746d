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
 * Seeded inputs of a narrow type for every rank, and the results that F32 arithmetic in any order
 * and one rounding can give, worked out in F64. The inputs repeat with a prime period.
 */
final class NarrowModel {
  private static final int PERIOD = 127;
  private static final double F32_ROUNDOFF = 0x1p-24;

  private final DType type;
  private final ReduceOp op;
  private final int size;
  private final Random random;
  private final long[][] inputs;
  private final float[] least = new float[PERIOD];
  private final float[] most = new float[PERIOD];

  NarrowModel(DType type, ReduceOp op, int size, long seed) {
    this.type = type;
    this.op = op;
    this.size = size;
    random = new Random(seed);
    inputs = new long[size][PERIOD];
    for (int i = 0; i < PERIOD; i++) {
      int kind = i % 5;
      List<Double> column =
          new ArrayList<>(
              IntStream.range(0, size)
                  .mapToObj(k -> op == ReduceOp.PROD ? factor(kind, k) : term(kind, k))
                  .toList());
      Collections.shuffle(column, random);
      for (int rank = 0; rank < size; rank++) {
        inputs[rank][i] = SerialFold.bits(type, column.get(rank));
      }
      bound(i);
    }
  }

  byte[] input(int rank, int count) {
    int width = type.byteSize();
    byte[] values = new byte[count * width];
    for (int k = 0; k < count; k++) {
      SerialFold.write(values, k * width, width, inputs[rank][k % PERIOD]);
    }
    return values;
  }

  /** Checks the results of the elements from {@code first} on. */
  void check(byte[] results, int first, String call) {
    int width = type.byteSize();
    for (int k = 0; k < results.length / width; k++) {
      int i = (first + k) % PERIOD;
      double got = SerialFold.value(type, SerialFold.read(results, k * width, width));
      boolean mayBeNaN =
          type == DType.F8_E4M3 && (Float.isInfinite(least[i]) || Float.isInfinite(most[i]));
      if (Double.isNaN(got) ? !mayBeNaN : got < least[i] || got > most[i]) {
        throw new AssertionError(
            "%s: element %d is %s, not from %s to %s"
                .formatted(call, first + k, got, least[i], most[i]));
      }
    }
  }

  private double term(int kind, int k) {
    double largest = type == DType.F8_E4M3 ? 448 : 57_344;
    return switch (kind) {
      case 0 -> Math.scalb(random.nextDouble(-1, 1), random.nextInt(-6, 7));
      case 1 -> random.nextDouble(1, 2);
      // Each 1 alone is rounded away.
      case 2 -> k > 0 ? 1 : type == DType.F16 ? 2048 : type == DType.BF16 ? 256 : 16;
      case 3 ->
          type == DType.BF16
              ? nearOverflow(k)
              : random.nextDouble(0.6, 1) * (k % 3 == 2 ? -largest : largest);
      default -> random.nextInt(-100, 100) * SerialFold.value(type, 1);
    };
  }

  /** BF16's largest value and half a step are infinite in BF16, but not in F32. */
  private static double nearOverflow(int k) {
    return k == 0 ? 0x1.fep127 : k == 1 ? 0x1p119 : -0x1p119;
  }

  /**
   * Large and small factors overflow and underflow all but BF16 in most orders, and F32 in none.
   */
  private double factor(int kind, int k) {
    double value = random.nextDouble(0.8, 1.25) * (random.nextBoolean() ? 1 : -1);
    int exponent = type == DType.F8_E4M3 ? 6 : 12;
    return kind < 3 ? value : Math.scalb(value, k % 2 == 0 ? exponent : -exponent);
  }

  /** Rounding is monotonic, so the ends of the F32 error bound round to the ends of the range. */
  private void bound(int i) {
    double exact = op == ReduceOp.PROD ? 1 : 0;
    double magnitudes = 0;
    for (long[] input : inputs) {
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
    double result = SerialFold.value(type, SerialFold.bits(type, value));
    return (float) (Double.isNaN(result) ? Math.copySign(Double.POSITIVE_INFINITY, value) : result);
  }
}
