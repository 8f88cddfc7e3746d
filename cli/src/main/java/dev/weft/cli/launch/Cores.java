package dev.weft.cli.launch;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Divides the CPUs that this process may use among ranks. */
public final class Cores {
  private Cores() {}

  /** How many ranks can have a physical core each. */
  public static int count() throws IOException {
    int cores = CpuLayout.read(Path.of("/")).stream().mapToInt(List::size).sum();
    return Math.min(cores, Runtime.getRuntime().availableProcessors());
  }

  /** Each rank's CPUs as {@code taskset} takes them, or nothing if there are too few. */
  static List<String> shares(int ranks) {
    // A container's CPU quota shows here, but not in the affinity mask.
    if (Runtime.getRuntime().availableProcessors() < ranks) {
      return List.of();
    }
    try {
      return divideNodes(CpuLayout.read(Path.of("/")), ranks);
    } catch (IOException e) {
      return List.of(); // Not Linux: the scheduler places the ranks.
    }
  }

  /** Keeps each share within a NUMA node, unless that costs more than a quarter of its cores. */
  static List<String> divideNodes(List<List<List<Integer>>> nodes, int ranks) {
    List<List<Integer>> cores = new ArrayList<>();
    for (List<List<Integer>> node : nodes) {
      cores.addAll(node);
    }
    int each = largestShare(nodes, ranks);
    return each > 0 && 4 * each >= 3 * (cores.size() / ranks)
        ? deal(nodes, ranks, each)
        : divide(cores, ranks);
  }

  /** Equal shares of whole cores if every rank can have one, and else of one core's threads. */
  static List<String> divide(List<List<Integer>> cores, int ranks) {
    if (cores.size() >= ranks) {
      return deal(List.of(cores), ranks, cores.size() / ranks);
    }
    List<List<List<Integer>>> threads =
        cores.stream().map(core -> core.stream().map(List::of).toList()).toList();
    int each = largestShare(threads, ranks);
    return each == 0 ? List.of() : deal(threads, ranks, each);
  }

  /** The most units that every rank can get from a single pool. A unit is a list of CPUs. */
  private static int largestShare(List<List<List<Integer>>> pools, int ranks) {
    for (int each = 1; ; each++) {
      int shares = 0;
      for (List<List<Integer>> pool : pools) {
        shares += pool.size() / each;
      }
      if (shares < ranks) {
        return each - 1;
      }
    }
  }

  /** Spreads the ranks evenly over the pools, and keeps neighbouring ranks in the same pool. */
  private static List<String> deal(List<List<List<Integer>>> pools, int ranks, int each) {
    int[] counts = new int[pools.size()];
    for (int dealt = 0, pool = 0; dealt < ranks; pool = (pool + 1) % counts.length) {
      if ((counts[pool] + 1) * each <= pools.get(pool).size()) {
        counts[pool]++;
        dealt++;
      }
    }
    List<String> shares = new ArrayList<>();
    for (int pool = 0; pool < counts.length; pool++) {
      for (int share = 0; share < counts[pool]; share++) {
        shares.add(join(pools.get(pool).subList(share * each, (share + 1) * each)));
      }
    }
    return shares;
  }

  private static String join(List<List<Integer>> units) {
    StringJoiner cpus = new StringJoiner(",");
    for (List<Integer> unit : units) {
      for (int cpu : unit) {
        cpus.add(Integer.toString(cpu));
      }
    }
    return cpus.toString();
  }
}
