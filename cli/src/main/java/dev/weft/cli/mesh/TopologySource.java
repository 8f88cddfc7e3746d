package dev.weft.cli.mesh;

import dev.weft.topology.Discovery;
import dev.weft.topology.Topology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say where a device list comes from. */
final class TopologySource {
  private static final String INTEGER = "-?\\d{1,18}";

  @Option(
      names = "--topology",
      paramLabel = "FILE|NAME",
      description =
          "A device list in JSON, or a name such as v5e:16x16, v4:4x4x8, v5e-256 or gpu:4x8."
              + " Default: this machine's devices.")
  @Nullable String topology;

  @Option(names = "--slices", paramLabel = "N", description = "Slices of a named TPU. Default: 1.")
  @Nullable Integer slices;

  @Option(
      names = "--plugin",
      paramLabel = "LIBRARY",
      description =
          "Ask a PJRT plugin, such as libtpu.so, for the named topology or, without a name, for"
              + " the attached devices.")
  @Nullable Path plugin;

  @Option(
      names = "--plugin-option",
      paramLabel = "KEY=VALUE",
      description =
          "An option for the plugin: 4, 0.5, true, [2,2,1] or text. Quotes make any value text.")
  Map<String, String> pluginOptions = new LinkedHashMap<>();

  /** The files that {@link #load} may read. */
  List<Path> files() {
    String library = plugin == null ? System.getenv("TPU_LIBRARY_PATH") : plugin.toString();
    return Stream.of(topology, library).filter(Objects::nonNull).map(Path::of).toList();
  }

  Topology load() {
    if (plugin != null) {
      return fromPlugin(plugin);
    }
    if (!pluginOptions.isEmpty()) {
      throw new IllegalArgumentException("--plugin-option needs --plugin");
    }
    if (topology != null && isName(topology)) {
      return Topology.named(topology, slices == null ? 1 : slices);
    }
    refuseSlices();
    return topology == null ? Discovery.local() : Topology.read(Path.of(topology));
  }

  private Topology fromPlugin(Path library) {
    Map<String, Object> options = new LinkedHashMap<>();
    pluginOptions.forEach((key, value) -> options.put(key, typed(value)));
    if (topology == null) {
      refuseSlices();
      return Discovery.attached(library, options);
    }
    if (slices != null) {
      options.put("num_slices", slices);
    }
    return Discovery.described(library, topology, options);
  }

  private void refuseSlices() {
    if (slices != null) {
      throw new IllegalArgumentException("--slices needs a name, as in --topology v5e:16x16");
    }
  }

  private static boolean isName(String text) {
    return text.matches("[^/.]*[:-][^/.]*") && !Files.exists(Path.of(text));
  }

  static Object typed(String value) {
    if (value.matches(INTEGER)) {
      return Long.valueOf(value);
    }
    if (value.matches("-?\\d+\\.\\d+")) {
      return Double.valueOf(value);
    }
    if (value.equals("true") || value.equals("false")) {
      return Boolean.valueOf(value);
    }
    if (value.replace(" ", "").matches("\\[" + INTEGER + "(," + INTEGER + ")*]")) {
      return Arrays.stream(value.replaceAll("[\\[\\] ]", "").split(",", -1))
          .map(Long::valueOf)
          .toList();
    }
    return value.replaceFirst("(?s)^\"(.*)\"$", "$1");
  }
}
