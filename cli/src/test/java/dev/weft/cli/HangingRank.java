package dev.weft.cli;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;

/** A rank of a job whose last rank never makes the second call. It stays after a failure. */
public final class HangingRank {
  private HangingRank() {}

  public static void main(String[] args) throws InterruptedException {
    try (Group world = Weft.init()) {
      world.barrier();
      if (world.rank() < world.size() - 1) {
        try {
          world.barrier();
        } catch (WeftException e) {
          System.out.println(e.getMessage());
        }
      }
      loadData();
    }
  }

  private static void loadData() throws InterruptedException {
    Thread.sleep(Long.MAX_VALUE);
  }
}
