package dev.weft.internal.mesh.layout;

import dev.weft.internal.mesh.layout.InvalidShapeException.Reason;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** Arithmetic on the sizes of axes. */
public final class Shapes {
  private Shapes() {}

  /** {@return the product of sizes that are known to describe real devices} */
  public static int size(int[] shape) {
    int size = 1;
    for (int axis : shape) {
      size *= axis;
    }
    return size;
  }

  /** {@return how far apart neighbours along an axis are in row-major order} */
  public static int stride(int[] shape, int axis) {
    return size(Arrays.copyOfRange(shape, axis + 1, shape.length));
  }

  /** {@return the index on each axis of a row-major position} */
  public static int[] index(int[] shape, int position) {
    int[] index = new int[shape.length];
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      index[axis] = position % shape[axis];
      position /= shape[axis];
    }
    return index;
  }

  /** {@return the row-major positions of every line along an axis} */
  public static int[][] lines(int[] shape, int axis) {
    int length = shape[axis];
    int stride = stride(shape, axis);
    int[][] lines = new int[size(shape) / length][length];
    for (int line = 0; line < lines.length; line++) {
      int first = (line / stride * stride * length) + (line % stride);
      Arrays.setAll(lines[line], step -> first + (step * stride));
    }
    return lines;
  }

  /** {@return each vector of divisors of the limits that has the product, in ascending order} */
  public static List<int[]> factorings(int product, int[] limits) {
    List<int[]> found = new ArrayList<>();
    collectFactorings(product, limits, new int[limits.length], 0, found);
    return found;
  }

  private static void collectFactorings(
      int rest, int[] limits, int[] factors, int next, List<int[]> found) {
    if (next == limits.length) {
      if (rest == 1) {
        found.add(factors.clone());
      }
      return;
    }
    for (int factor = 1; factor <= Math.min(rest, limits[next]); factor++) {
      if (rest % factor == 0 && limits[next] % factor == 0) {
        factors[next] = factor;
        collectFactorings(rest / factor, limits, factors, next + 1, found);
      }
    }
  }

  /** {@return the sizes as users write a shape, such as 4,-1} */
  public static String text(int[] shape) {
    return join(shape, ",");
  }

  /** {@return the sizes as users write a box, such as 4x4x8} */
  public static String boxText(int[] extents) {
    return join(extents, "x");
  }

  private static String join(int[] sizes, String separator) {
    return Arrays.stream(sizes).mapToObj(Integer::toString).collect(Collectors.joining(separator));
  }

  /** The product of sizes that a user gave, which may be anything. */
  static BigInteger product(int[] shape) {
    return Arrays.stream(shape)
        .mapToObj(BigInteger::valueOf)
        .reduce(BigInteger.ONE, BigInteger::multiply);
  }

  static boolean holds(int[] shape, int count) {
    return product(shape).equals(BigInteger.valueOf(count));
  }

  /** Replaces a -1 with the size that makes the product {@code count}. */
  static int[] infer(int[] shape, int count) {
    int[] known = Arrays.stream(shape).filter(size -> size != -1).toArray();
    if (known.length == shape.length) {
      return shape;
    }
    if (known.length < shape.length - 1) {
      throw Reason.SEVERAL_UNKNOWNS.because(
          "(%s) leaves %d axes to share %d, and only one can be inferred",
          text(shape), shape.length - known.length, count);
    }
    BigInteger others = product(known);
    if (others.signum() == 0 || BigInteger.valueOf(count).remainder(others).signum() != 0) {
      throw Reason.CANNOT_INFER.because(
          "the other axes of (%s) multiply to %d, which does not divide %d",
          text(shape), others, count);
    }
    int inferred = count / others.intValueExact();
    return Arrays.stream(shape).map(size -> size == -1 ? inferred : size).toArray();
  }

  /** Refuses a shape that is not one of exactly {@code count} devices. */
  static void requireFit(int[] shape, int count) {
    if (!holds(shape, count)) {
      throw Reason.SHAPE_SIZE.because(
          "(%s) holds %d devices, but there are %d", text(shape), product(shape), count);
    }
    requireNoNegative(shape);
  }

  static void requireNoNegative(int[] shape) {
    if (Arrays.stream(shape).anyMatch(size -> size < 0)) {
      throw Reason.NEGATIVE_SIZE.because("(%s) needs sizes of 1 or more", text(shape));
    }
  }
}
