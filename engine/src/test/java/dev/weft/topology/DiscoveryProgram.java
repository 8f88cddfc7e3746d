package dev.weft.topology;

import dev.weft.internal.discovery.Gpus;
import dev.weft.internal.discovery.PjrtDevices;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Runs discovery in a child JVM, since it loads libraries for good and changes the environment.
 * Each argument is one request: {@code local}, {@code gpus SYSFS}, {@code attached PLUGIN}, {@code
 * attached-in SYSFS} (whose plugin is {@code plugin.so} there), {@code cuda PLUGIN} or {@code NAME
 * PLUGIN}.
 */
final class DiscoveryProgram {
  private static final Map<String, ?> ALL_TYPES =
      Map.of(
          "text", "hello", "number", 1L << 40, "list", List.of(2, 3), "ratio", 0.5, "flag", true);
  private static final Map<String, ?> CUDA_TARGET =
      Map.of("topology", "1x2x4", "target_config", "device_description_str: \"NVIDIA H100\"");

  private DiscoveryProgram() {}

  public static void main(String[] requests) {
    for (String request : requests) {
      try {
        System.out.print(answer(request.split(" ", 2)).toJson());
      } catch (IllegalArgumentException | IllegalStateException e) {
        System.out.println(e);
      }
    }
  }

  private static Topology answer(String[] words) {
    return switch (words[0]) {
      case "local" -> Discovery.local();
      case "gpus" ->
          Topology.of(DiscoveredDevices.ofGpus(Gpus.list(), new Sysfs(Path.of(words[1]))));
      case "attached" -> Discovery.attached(Path.of(words[1]), ALL_TYPES);
      case "attached-in" ->
          Topology.of(
              DiscoveredDevices.ofPlugin(
                  PjrtDevices.attached(
                      Path.of(words[1], "plugin.so"), Map.of(), Duration.ofHours(1)),
                  new Sysfs(Path.of(words[1]))));
      case "cuda" -> Discovery.described(Path.of(words[1]), "any", CUDA_TARGET);
      default -> Discovery.described(Path.of(words[1]), words[0], Map.of());
    };
  }

  /** The first topology in this program's output. */
  static Topology topologyIn(String output) {
    return Topology.parse(output.substring(output.indexOf("{\n"), output.indexOf("\n}\n") + 2));
  }
}
