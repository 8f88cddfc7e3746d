package dev.weft.cli.launch;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads which CPUs this process may use, and the core and NUMA node that each belongs to. */
final class CpuLayout {
  private static final String ALLOWED = "Cpus_allowed_list:";

  private CpuLayout() {}

  /** The nodes, each as its cores, each as its allowed CPUs, from the files under a root. */
  static List<List<List<Integer>>> read(Path root) throws IOException {
    Path system = root.resolve("sys/devices/system");
    Map<String, List<Integer>> cores = new LinkedHashMap<>();
    for (String line : Files.readAllLines(root.resolve("proc/self/status"))) {
      if (line.startsWith(ALLOWED)) {
        for (int cpu : parseList(line.substring(ALLOWED.length()))) {
          cores.computeIfAbsent(coreOf(system, cpu), core -> new ArrayList<>()).add(cpu);
        }
      }
    }
    Map<Integer, Integer> nodeOfCpu = nodesOfCpus(system.resolve("node"));
    Map<Integer, List<List<Integer>>> nodes = new TreeMap<>();
    for (List<Integer> core : cores.values()) {
      int node = nodeOfCpu.getOrDefault(core.getFirst(), 0);
      nodes.putIfAbsent(node, new ArrayList<>());
      nodes.get(node).add(core);
    }
    return List.copyOf(nodes.values());
  }

  /** Expands the kernel's notation, such as {@code 0-3,8}. A node of memory alone lists nothing. */
  static List<Integer> parseList(String list) {
    List<Integer> cpus = new ArrayList<>();
    for (String range : list.isBlank() ? new String[0] : list.strip().split(",", -1)) {
      String[] ends = range.split("-", -1);
      int last = Integer.parseInt(ends[ends.length - 1]);
      for (int cpu = Integer.parseInt(ends[0]); cpu <= last; cpu++) {
        cpus.add(cpu);
      }
    }
    return cpus;
  }

  private static String coreOf(Path system, int cpu) throws IOException {
    Path siblings = system.resolve("cpu/cpu" + cpu + "/topology/thread_siblings_list");
    return Files.isReadable(siblings) ? Files.readString(siblings) : Integer.toString(cpu);
  }

  /** Empty if the kernel was built without NUMA, or a container hides the folder. */
  private static Map<Integer, Integer> nodesOfCpus(Path folder) throws IOException {
    Map<Integer, Integer> nodes = new HashMap<>();
    if (Files.isReadable(folder)) {
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
        for (Path entry : entries) {
          String name = entry.getFileName().toString();
          Path list = entry.resolve("cpulist");
          if (name.startsWith("node") && Files.isReadable(list)) {
            int node = Integer.parseInt(name.substring("node".length()));
            for (int cpu : parseList(Files.readString(list))) {
              nodes.put(cpu, node);
            }
          }
        }
      }
    }
    return nodes;
  }
}
