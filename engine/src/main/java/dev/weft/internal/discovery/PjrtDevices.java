package dev.weft.internal.discovery;

import static java.lang.foreign.ValueLayout.ADDRESS;

import dev.weft.bindings.generated.pjrt.PJRT_Client_Create_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Client_Devices_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Client_PlatformName_Args;
import dev.weft.bindings.generated.pjrt.PJRT_DeviceDescription_Attributes_Args;
import dev.weft.bindings.generated.pjrt.PJRT_DeviceDescription_Id_Args;
import dev.weft.bindings.generated.pjrt.PJRT_DeviceDescription_Kind_Args;
import dev.weft.bindings.generated.pjrt.PJRT_DeviceDescription_ProcessIndex_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Device_GetDescription_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Device_IsAddressable_Args;
import dev.weft.bindings.generated.pjrt.PJRT_Device_LocalHardwareId_Args;
import dev.weft.bindings.generated.pjrt.PJRT_TopologyDescription_Create_Args;
import dev.weft.bindings.generated.pjrt.PJRT_TopologyDescription_GetDeviceDescriptions_Args;
import dev.weft.bindings.generated.pjrt.PJRT_TopologyDescription_PlatformName_Args;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lists a PJRT plugin's devices as JAX shows them. */
public final class PjrtDevices {
  /**
   * What a plugin says about one device. Each of its integer attributes is given as an array.
   *
   * @param pciAddress that of an attached NVIDIA GPU of this host, and otherwise null
   */
  public record Description(
      int id,
      String platform,
      String kind,
      int processIndex,
      Map<String, long[]> attributes,
      @Nullable String pciAddress) {}

  private PjrtDevices() {}

  /** {@return the devices of a client, which is destroyed again} */
  public static List<Description> attached(Path file, Map<String, ?> options, Duration limit) {
    // On a TPU slice, creating a client waits for every other host to do so.
    return PluginThread.call(file, limit, () -> askClient(file, options));
  }

  private static List<Description> askClient(Path file, Map<String, ?> options) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment values = NamedValues.encode(options, arena);
      PjrtPlugin plugin = new PjrtPlugin(file, arena);
      MemorySegment created =
          plugin.call(
              PjrtFunction.CLIENT_CREATE,
              arguments -> {
                PJRT_Client_Create_Args.create_options(arguments, values);
                PJRT_Client_Create_Args.num_options(arguments, options.size());
              });
      MemorySegment client = PJRT_Client_Create_Args.client(created);
      try {
        return devicesOfClient(plugin, client);
      } finally {
        plugin.callOn(PjrtFunction.CLIENT_DESTROY, client);
      }
    }
  }

  /** {@return the devices of a named topology, which is destroyed again} */
  public static List<Description> described(Path file, String name, Map<String, ?> given) {
    Map<String, ?> options = Libtpu.withDefaults(name, given);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment values = NamedValues.encode(options, arena);
      MemorySegment text = NamedValues.bytes(Libtpu.spelling(name), arena);
      // Before the library loads, since its constructors may already ask.
      Libtpu.turnOffMetadataQuery();
      PjrtPlugin plugin = new PjrtPlugin(file, arena);
      MemorySegment created =
          plugin.call(
              PjrtFunction.TOPOLOGY_CREATE,
              arguments -> {
                PJRT_TopologyDescription_Create_Args.topology_name(arguments, text);
                PJRT_TopologyDescription_Create_Args.topology_name_size(arguments, text.byteSize());
                PJRT_TopologyDescription_Create_Args.create_options(arguments, values);
                PJRT_TopologyDescription_Create_Args.num_options(arguments, options.size());
              });
      MemorySegment topology = PJRT_TopologyDescription_Create_Args.topology(created);
      try {
        return devicesOfTopology(plugin, topology);
      } finally {
        plugin.callOn(PjrtFunction.TOPOLOGY_DESTROY, topology);
      }
    }
  }

  private static List<Description> devicesOfClient(PjrtPlugin plugin, MemorySegment client) {
    MemorySegment name = plugin.callOn(PjrtFunction.CLIENT_PLATFORM, client);
    String platform =
        NamedValues.text(
            PJRT_Client_PlatformName_Args.platform_name(name),
            PJRT_Client_PlatformName_Args.platform_name_size(name));
    MemorySegment list = plugin.callOn(PjrtFunction.CLIENT_DEVICES, client);
    return pointers(
            PJRT_Client_Devices_Args.devices(list), PJRT_Client_Devices_Args.num_devices(list))
        .stream()
        .map(device -> attachedDevice(plugin, platform, device))
        .toList();
  }

  private static Description attachedDevice(
      PjrtPlugin plugin, String platform, MemorySegment device) {
    MemorySegment description =
        PJRT_Device_GetDescription_Args.device_description(
            plugin.callOn(PjrtFunction.DEVICE_DESCRIPTION, device));
    return device(
        plugin, platform, description, platform.equals("cuda") ? pciAddress(plugin, device) : null);
  }

  /** Newer plugins leave a GPU's NUMA node out of its description, so sysfs has to give it. */
  private static @Nullable String pciAddress(PjrtPlugin plugin, MemorySegment device) {
    if (!PJRT_Device_IsAddressable_Args.is_addressable(
        plugin.callOn(PjrtFunction.ADDRESSABLE, device))) {
      return null;
    }
    int ordinal =
        PJRT_Device_LocalHardwareId_Args.local_hardware_id(
            plugin.callOn(PjrtFunction.HARDWARE_ID, device));
    return ordinal < 0 ? null : Gpus.pciAddress(ordinal);
  }

  private static List<Description> devicesOfTopology(PjrtPlugin plugin, MemorySegment topology) {
    MemorySegment name = plugin.callOn(PjrtFunction.TOPOLOGY_PLATFORM, topology);
    String platform =
        NamedValues.text(
            PJRT_TopologyDescription_PlatformName_Args.platform_name(name),
            PJRT_TopologyDescription_PlatformName_Args.platform_name_size(name));
    MemorySegment list = plugin.callOn(PjrtFunction.TOPOLOGY_DEVICES, topology);
    return pointers(
            PJRT_TopologyDescription_GetDeviceDescriptions_Args.descriptions(list),
            PJRT_TopologyDescription_GetDeviceDescriptions_Args.num_descriptions(list))
        .stream()
        .map(description -> device(plugin, platform, description, null))
        .toList();
  }

  private static Description device(
      PjrtPlugin plugin, String platform, MemorySegment description, @Nullable String pciAddress) {
    MemorySegment kind = plugin.callOn(PjrtFunction.KIND, description);
    MemorySegment id = plugin.callOn(PjrtFunction.ID, description);
    MemorySegment process = plugin.callOn(PjrtFunction.PROCESS_INDEX, description);
    MemorySegment list = plugin.callOn(PjrtFunction.ATTRIBUTES, description);
    return new Description(
        PJRT_DeviceDescription_Id_Args.id(id),
        jaxName(platform),
        NamedValues.text(
            PJRT_DeviceDescription_Kind_Args.device_kind(kind),
            PJRT_DeviceDescription_Kind_Args.device_kind_size(kind)),
        PJRT_DeviceDescription_ProcessIndex_Args.process_index(process),
        NamedValues.integers(
            PJRT_DeviceDescription_Attributes_Args.attributes(list),
            PJRT_DeviceDescription_Attributes_Args.num_attributes(list)),
        pciAddress);
  }

  /** JAX renames the GPU platforms, and the layouts go by its names. */
  private static String jaxName(String platform) {
    return platform.equals("cuda") || platform.equals("rocm") ? "gpu" : platform;
  }

  private static List<MemorySegment> pointers(MemorySegment array, long count) {
    MemorySegment bounded = array.reinterpret(count * ADDRESS.byteSize());
    List<MemorySegment> pointers = new ArrayList<>();
    for (long i = 0; i < count; i++) {
      pointers.add(bounded.getAtIndex(ADDRESS, i));
    }
    return pointers;
  }
}
