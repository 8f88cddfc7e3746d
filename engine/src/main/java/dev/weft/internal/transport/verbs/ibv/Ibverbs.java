package dev.weft.internal.transport.verbs.ibv;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.verbs.Verbs;
import dev.weft.internal.config.IbverbsSettings;
import dev.weft.internal.config.Settings;
import dev.weft.internal.config.VerbsSettings.Profile;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The fabric that libibverbs gives. The library is loaded by the first call. */
public final class Ibverbs implements Fabric {
  private final Settings settings;
  private final Duration liveness;

  public Ibverbs(Settings settings, Duration liveness) {
    this.settings = settings;
    this.liveness = liveness;
  }

  @Override
  public List<String> deviceNames() {
    return withDevices(devices -> List.copyOf(devices.keySet()));
  }

  @Override
  public Device open(String name) {
    IbverbsSettings options = settings.ibverbs();
    Profile profile = settings.verbs().profile();
    int colon = name.lastIndexOf(':');
    String device = colon < 0 ? name : name.substring(0, colon);
    int port = colon < 0 ? IbverbsPort.FIRST_ACTIVE : Integer.parseInt(name.substring(colon + 1));
    return withDevices(
        devices -> {
          MemorySegment found = devices.get(device);
          if (found == null) {
            throw new FabricException(device + " has disappeared");
          }
          return new IbverbsDevice(device, found, port, options, profile, liveness);
        });
  }

  @Override
  public Duration longestFlight() {
    return Duration.ofSeconds(8);
  }

  private static <T> T withDevices(Function<Map<String, MemorySegment>, T> use) {
    Optional<String> problem = NativeLibrary.VERBS.problem("ibv_get_device_list");
    if (problem.isPresent()) {
      throw new FabricException(problem.get());
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(ValueLayout.JAVA_INT);
      MemorySegment list = Verbs.ibv_get_device_list(count);
      // A kernel without RDMA support gives null, and not an empty list.
      if (list.address() == 0) {
        return use.apply(Map.of());
      }
      try {
        Map<String, MemorySegment> devices = new LinkedHashMap<>();
        for (int i = 0; i < count.get(ValueLayout.JAVA_INT, 0); i++) {
          MemorySegment device = list.getAtIndex(Verbs.C_POINTER, i);
          devices.put(Verbs.ibv_get_device_name(device).getString(0), device);
        }
        return use.apply(devices);
      } finally {
        Verbs.ibv_free_device_list(list);
      }
    }
  }
}
