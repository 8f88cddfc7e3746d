package dev.weft.internal.mesh.layout;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.IntUnaryOperator;

/**
 * Shares the physical axes of a box among logical axes. The last logical axis is the busiest, so it
 * chooses first. A result gives, for each logical axis, its factor of each physical axis.
 */
final class AxisAssignment {
  private AxisAssignment() {}

  /** Gives each logical axis whole physical axes, as many as it can take, without backtracking. */
  static Optional<int[][]> wholeAxes(int[] extents, int[] shape) {
    int[][] factors = new int[shape.length][];
    int taken = 0;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      int best = -1;
      // Axis 0 is the highest bit, so that counting down meets equal-sized sets in lexical order.
      for (int set = (1 << extents.length) - 1; set >= 0; set--) {
        if ((set & taken) == 0
            && Shapes.size(select(extents, set)) == shape[axis]
            && (best < 0 || Integer.bitCount(set) > Integer.bitCount(best))) {
          best = set;
        }
      }
      if (best < 0) {
        return Optional.empty();
      }
      factors[axis] = select(extents, best);
      taken |= best;
    }
    return Optional.of(factors);
  }

  private static int[] select(int[] extents, int set) {
    int[] factors = new int[extents.length];
    Arrays.setAll(factors, p -> ((set >> (extents.length - 1 - p)) & 1) == 1 ? extents[p] : 1);
    return factors;
  }

  /**
   * Lets logical axes share physical ones. The reference's lossy factoring steers some of its
   * answers, so it goes first; exact factoring, which cannot fail, serves the shapes that it loses.
   */
  static int[][] splitAxes(int[] extents, int[] shape) {
    return split(extents, shape, AxisAssignment::asReferenceFactors)
        .or(() -> split(extents, shape, size -> size))
        .orElseThrow();
  }

  private static Optional<int[][]> split(int[] extents, int[] shape, IntUnaryOperator usable) {
    int[][] factors = new int[shape.length][];
    int[] left = extents.clone();
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      int[] limits = Arrays.stream(left).map(usable).toArray();
      Optional<int[]> best =
          Shapes.factorings(usable.applyAsInt(shape[axis]), limits).stream()
              .max(Comparator.comparing(c -> merit(c, extents, left), Arrays::compare));
      if (best.isEmpty()) {
        return Optional.empty();
      }
      factors[axis] = best.get();
      Arrays.setAll(left, p -> left[p] / best.get()[p]);
    }
    return Shapes.size(left) == 1 ? Optional.of(factors) : Optional.empty();
  }

  /** Ranks a candidate: by the whole axes that it takes, then by its use of axes already split. */
  private static int[] merit(int[] candidate, int[] extents, int[] left) {
    int wholeSize = 1;
    int wholeCount = 0;
    int sharedSize = 1;
    for (int p = 0; p < extents.length; p++) {
      if (candidate[p] == extents[p] && extents[p] > 1) {
        wholeSize *= candidate[p];
        wholeCount++;
      }
      if (left[p] < extents[p]) {
        sharedSize *= candidate[p];
      }
    }
    int[] merit = Arrays.copyOf(new int[] {wholeSize, wholeCount, sharedSize}, 3 + extents.length);
    System.arraycopy(candidate, 0, merit, 3, candidate.length);
    return merit;
  }

  /**
   * What the reference keeps of a size: a prime factor beyond its trial divisors hides the rest.
   */
  static int asReferenceFactors(int size) {
    int lastTrial = (int) Math.sqrt(size) + 1;
    int rest = size;
    for (int divisor = 2; divisor <= lastTrial; divisor++) {
      while (rest % divisor == 0) {
        rest /= divisor;
      }
    }
    return rest > 1 ? rest : size;
  }
}
