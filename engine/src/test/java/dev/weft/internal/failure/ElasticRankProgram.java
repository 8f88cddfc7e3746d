package dev.weft.internal.failure;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A rank of an elastic job, as a process. It makes checked calls until a file appears, goes on
 * after every failure, and prints what {@link GrowthProcessTest} checks.
 */
final class ElasticRankProgram {
  private final Path stopFile;
  private long generation;

  private ElasticRankProgram(Path stopFile) {
    this.stopFile = stopFile;
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    Leaks leaks = new Leaks();
    ElasticRankProgram program = new ElasticRankProgram(Path.of(args[0]));
    while (!program.serve()) {
      program.generation = 0;
    }
    System.out.println("leaks " + leaks.find());
  }

  /** Returns false if this rank was left out, and must come back as a newcomer. */
  private boolean serve() throws InterruptedException {
    Group group = Weft.join();
    try (Arena arena = group.newArena()) {
      MemorySegment in = Workload.buffer(arena);
      MemorySegment out = Workload.buffer(arena);
      while (true) {
        boolean failed = false;
        List<String> processes = List.of();
        try {
          processes = meet(group);
          if (work(group, new Workload(group, generation, in, out))) {
            return true;
          }
        } catch (WeftException e) {
          failed = true;
          if (!processes.isEmpty()) {
            List<Integer> worldRanks = group.worldRanks();
            List<String> known = processes;
            System.out.println(
                "blames "
                    + e.culprits().stream()
                        .map(rank -> known.get(worldRanks.indexOf(rank)))
                        .collect(Collectors.joining(","))
                    + " "
                    + e);
          }
        }
        try (Group old = group) {
          System.out.println(failed ? "shrinking" : "growing");
          group = failed ? old.shrink() : old.grow(Integer.MAX_VALUE);
        } catch (WeftException e) {
          System.out.println("left out: " + e);
          return false;
        }
      }
    } finally {
      group.close();
    }
  }

  /**
   * Gives the group a number above all that its members have had, and returns their process ids.
   */
  private List<String> meet(Group group) {
    generation = group.allReduce(generation, ReduceOp.MAX) + 1;
    byte[] own = Long.toString(ProcessHandle.current().pid()).getBytes(StandardCharsets.UTF_8);
    List<String> processes =
        group.allGatherBytes(own).stream()
            .map(each -> new String(each, StandardCharsets.UTF_8))
            .toList();
    System.out.println("group " + generation + " " + String.join(",", processes));
    return processes;
  }

  /** Returns true at the job's end, and false when newcomers wait. */
  private boolean work(Group group, Workload workload) throws InterruptedException {
    while (true) {
      workload.step();
      long[] news = {group.newcomers(), Files.exists(stopFile) ? 1 : 0};
      group.allReduce(news, ReduceOp.SUM);
      if (news[0] + news[1] > 0) {
        return news[1] > 0;
      }
      Thread.sleep(5);
    }
  }
}
