package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Divides the CPUs that this process may use among ranks. */
final class Cores {
  private static final String ALLOWED = "Cpus_allowed_list:";

  private Cores() {}

  /** Each rank's CPUs as {@code taskset} takes them, or nothing if there are too few. */
  static List<String> shares(int ranks) {
    // A container's CPU quota shows here, but not in the affinity mask.
    if (Runtime.getRuntime().availableProcessors() < ranks) {
      return List.of();
    }
    try {
      return divide(allowedCores(), ranks);
    } catch (IOException e) {
      return List.of(); // Not Linux: the scheduler places the ranks.
    }
  }

  /** Equal shares of whole cores if every rank can have one, and else of hardware threads. */
  static List<String> divide(List<List<Integer>> cores, int ranks) {
    List<List<Integer>> units = cores;
    if (cores.size() < ranks) {
      units = cores.stream().flatMap(List::stream).map(List::of).toList();
    }
    int each = units.size() / ranks;
    List<String> shares = new ArrayList<>();
    for (int rank = 0; rank < ranks && each > 0; rank++) {
      List<String> cpus = new ArrayList<>();
      for (List<Integer> unit : units.subList(rank * each, (rank + 1) * each)) {
        for (int cpu : unit) {
          cpus.add(Integer.toString(cpu));
        }
      }
      shares.add(String.join(",", cpus));
    }
    return shares;
  }

  /** Expands the kernel's notation, such as {@code 0-3,8}. */
  static List<Integer> parseList(String list) {
    List<Integer> cpus = new ArrayList<>();
    for (String range : list.strip().split(",", -1)) {
      String[] ends = range.split("-", -1);
      int last = Integer.parseInt(ends[ends.length - 1]);
      for (int cpu = Integer.parseInt(ends[0]); cpu <= last; cpu++) {
        cpus.add(cpu);
      }
    }
    return cpus;
  }

  private static List<List<Integer>> allowedCores() throws IOException {
    Map<String, List<Integer>> cores = new LinkedHashMap<>();
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith(ALLOWED)) {
        for (int cpu : parseList(line.substring(ALLOWED.length()))) {
          cores.computeIfAbsent(coreOf(cpu), core -> new ArrayList<>()).add(cpu);
        }
      }
    }
    return List.copyOf(cores.values());
  }

  private static String coreOf(int cpu) throws IOException {
    Path siblings = Path.of("/sys/devices/system/cpu/cpu" + cpu, "topology/thread_siblings_list");
    return Files.isReadable(siblings)
        ? Files.readString(siblings, US_ASCII)
        : Integer.toString(cpu);
  }
}
