package dev.weft.internal.discovery;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Supplies the spelling, the options and the environment that libtpu needs in order to describe a
 * topology by its name.
 */
final class Libtpu {
  private static final String SKIP_METADATA = "TPU_SKIP_MDS_QUERY";

  private Libtpu() {}

  /** The library knows v5p as v5. */
  static String spelling(String name) {
    return name.replaceFirst("^v5p:", "v5:");
  }

  /** Adds the options that AXLearn passes, if the name is a TPU's. */
  static Map<String, Object> withDefaults(String name, Map<String, ?> given) {
    Map<String, Object> options = new LinkedHashMap<>();
    if (name.matches("(v|tpu)\\d\\w*:\\d+(x\\d+)*")) {
      options.put("chip_config_name", name.matches("v(4|5|5p):.*") ? "megacore" : "default");
      options.put(
          "chips_per_host_bounds", name.matches(".*:1(x1)*") ? List.of(1, 1, 1) : List.of(2, 2, 1));
      options.put("num_slices", 1);
    }
    options.putAll(given);
    return options;
  }

  /** Sets the variable in the C environment, which Java has no means to change. */
  static void turnOffMetadataQuery() {
    Linker linker = Linker.nativeLinker();
    MethodHandle setenv =
        linker.downcallHandle(
            linker.defaultLookup().find("setenv").orElseThrow(),
            FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT));
    int result;
    try (Arena arena = Arena.ofConfined()) {
      result =
          (int) setenv.invokeExact(arena.allocateFrom(SKIP_METADATA), arena.allocateFrom("1"), 1);
    } catch (Throwable e) {
      throw new IllegalStateException("setenv cannot be called", e);
    }
    if (result != 0) {
      throw new IllegalStateException(SKIP_METADATA + " cannot be set: out of memory");
    }
  }
}
