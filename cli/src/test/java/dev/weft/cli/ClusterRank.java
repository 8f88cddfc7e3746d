package dev.weft.cli;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.util.Arrays;

/** A rank that reduces a buffer whose every element is its own, and prints the outcome. */
public final class ClusterRank {
  private ClusterRank() {}

  public static void main(String[] args) {
    try (Group world = Weft.init()) {
      long[] values = new long[100_000];
      Arrays.setAll(values, i -> (i + 1L) << world.rank());
      world.allReduce(values, ReduceOp.SUM);
      int wrong = 0;
      for (int i = 0; i < values.length; i++) {
        wrong += values[i] == (i + 1L) * values[0] ? 0 : 1;
      }
      System.out.println("rank " + world.rank() + ": sum " + values[0] + ", wrong " + wrong);
    }
  }
}
