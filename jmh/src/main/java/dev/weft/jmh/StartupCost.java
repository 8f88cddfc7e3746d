package dev.weft.jmh;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Times the forming of a job, and counts the sockets that its busiest rank then holds. The first
 * job also waits for the JVMs to start, so later ones are timed. Run it under {@code weft run -np}.
 */
public final class StartupCost {
  private static final int ROUNDS = 3;

  private StartupCost() {}

  /** Prints one row. */
  public static void main(String[] args) throws IOException {
    try (Group first = Weft.init()) {
      first.barrier();
    }
    long[] nanos = new long[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      long start = System.nanoTime();
      try (Group world = Weft.init()) {
        long elapsed = System.nanoTime() - start;
        long formed = sockets();
        nanos[round] = world.allReduce(elapsed, ReduceOp.MIN);
        if (round == ROUNDS - 1) {
          Arrays.sort(nanos);
          report(world, nanos[ROUNDS / 2], formed);
        }
      }
    }
  }

  private static void report(Group world, long nanos, long formed) throws IOException {
    world.allReduce(MemorySegment.ofArray(new float[1 << 20]), DType.F32, ReduceOp.SUM);
    long reduced = world.allReduce(sockets(), ReduceOp.MAX);
    world.allToAll(
        MemorySegment.ofArray(new long[world.size()]),
        MemorySegment.ofArray(new long[world.size()]));
    long exchanged = world.allReduce(sockets(), ReduceOp.MAX);
    long atFirst = world.allReduce(formed, ReduceOp.MAX);
    if (world.rank() == 0) {
      System.out.printf(
          "%d ranks: %.0f ms; sockets %d, after an all-reduce %d, after an all-to-all %d%n",
          world.size(), nanos / 1e6, atFirst, reduced, exchanged);
    }
  }

  private static long sockets() throws IOException {
    long count = 0;
    try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
      for (Path descriptor : descriptors) {
        try {
          count += Files.readSymbolicLink(descriptor).toString().startsWith("socket:") ? 1 : 0;
        } catch (NoSuchFileException closedMeanwhile) {
          // It no longer counts.
        }
      }
    }
    return count;
  }
}
