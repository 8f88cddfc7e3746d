package dev.weft.jmh.compare;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The hosts of a job, as scripts/lib/shaped-hosts.sh makes them from network namespaces.
 *
 * @param delayMillis in each direction; only two hosts can have any
 * @param lossPpm how many packets of a million are dropped, where there is a delay
 */
record ShapedNetwork(int hosts, int delayMillis, int lossPpm) {
  /** This machine as it is. */
  static final ShapedNetwork NONE = new ShapedNetwork(1, 0, 0);

  static final String DEVICE = "cable";

  /** 1 Gbit/s. */
  static final double BYTES_PER_MICRO = 125;

  /** Why this machine cannot make such hosts, as scripts/compare found, or an empty string. */
  static String obstacle() {
    return System.getProperty("compare.obstacle", "");
  }

  boolean isShaped() {
    return hosts > 1;
  }

  String address(int host) {
    return "10.0.0." + (host + 1);
  }

  /** The value of Open MPI's {@code --host}. */
  String slots(int ranks) {
    return IntStream.range(0, hosts)
        .mapToObj(host -> address(host) + ":" + ranks / hosts)
        .collect(Collectors.joining(","));
  }

  /** The options with which {@code weft run} starts one host's ranks. All hosts share the cores. */
  List<String> weftOptions(int ranks) {
    return List.of(
        "--nnodes", "" + hosts, "--node-rank", "{host}", "-np", "" + ranks / hosts, "--no-bind");
  }

  /** What the script reads, given the program that delays packets. */
  Map<String, String> environment(String delayLine) {
    return Map.of(
        "DELAY_LINE", delayMillis > 0 ? delayLine : "",
        "DELAY_MICROS", "" + 1000 * delayMillis,
        "LOSS_PPM", "" + lossPpm);
  }

  /** The bytes that the busiest link must carry one way, if all hosts have as many ranks. */
  double fewestBytes(Task task, int ranks) {
    double elsewhere = task.bytes() * (hosts - 1.0) / hosts;
    return switch (task.collective()) {
      case Task.ALL_REDUCE -> 2 * elsewhere;
      case "broadcast" -> task.bytes();
      case "all-to-all" -> elsewhere * ranks / hosts;
      default -> elsewhere;
    };
  }

  String describe() {
    return (hosts + " hosts at 1 Gbit/s")
        + (delayMillis > 0 ? ", " + delayMillis + " ms each way" : "")
        + (lossPpm > 0 ? ", " + lossPpm / 1e4 + "% loss" : "");
  }
}
