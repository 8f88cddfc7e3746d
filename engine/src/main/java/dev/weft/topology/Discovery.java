package dev.weft.topology;

import dev.weft.internal.config.Settings;
import dev.weft.internal.discovery.Gpus;
import dev.weft.internal.discovery.PjrtDevices;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Asks the machine, or a PJRT plugin, what devices there are. A file that is not a plugin or a bad
 * option is an {@link IllegalArgumentException}. A library that is missing or reports a failure is
 * an {@link IllegalStateException} that carries its message.
 *
 * <p>A plugin is native code that stays loaded for the life of the JVM. Its options are strings,
 * booleans, integers, lists of integers or floating-point numbers.
 */
public final class Discovery {
  private Discovery() {}

  /**
   * Finds this host's accelerators: the TPUs of the plugin that {@code TPU_LIBRARY_PATH} names, or
   * else the GPUs, or else the host itself as one CPU device.
   *
   * @return the devices, NUMA nodes and RDMA devices
   */
  public static Topology local() {
    String libtpu = System.getenv().getOrDefault("TPU_LIBRARY_PATH", "");
    if (!libtpu.isEmpty()) {
      return attached(Path.of(libtpu), Map.of());
    }
    try {
      return gpus();
    } catch (IllegalStateException none) {
      System.getLogger(Discovery.class.getName())
          .log(Gpus.hasDriver() ? Level.WARNING : Level.DEBUG, "no GPUs: " + none.getMessage());
      return onThisHost(List.of(Device.builder(0, "cpu", "cpu").processIndex(0).build()));
    }
  }

  /**
   * Finds the NVIDIA GPUs that this process may use. Ids are CUDA's ordinals. NVLink peers come
   * from NVML, and are left out with a warning if it is missing.
   *
   * @return the GPUs, NUMA nodes and RDMA devices
   */
  public static Topology gpus() {
    return onThisHost(DiscoveredDevices.ofGpus(Gpus.list(), Sysfs.THIS_HOST));
  }

  /**
   * Lists the devices that a PJRT plugin's client sees, which on TPU are those of the whole job.
   * The client holds the hardware during the call, and libtpu may ask the cloud's metadata server
   * about it. On a TPU slice of several hosts, every host must call this at the same time. After
   * {@code WEFT_JOIN_TIMEOUT} without an answer, it throws an {@link IllegalStateException}.
   *
   * @param plugin a shared library such as {@code libtpu.so}
   * @param options the plugin's options for creating a client
   * @return the devices, and this host's NUMA nodes and RDMA devices
   */
  public static Topology attached(Path plugin, Map<String, ?> options) {
    Duration limit = new Settings(System.getenv()).job().joinTimeout();
    return onThisHost(
        DiscoveredDevices.ofPlugin(PjrtDevices.attached(plugin, options, limit), Sysfs.THIS_HOST));
  }

  /**
   * Has a PJRT plugin describe a system by its name, with no hardware. It first sets {@code
   * TPU_SKIP_MDS_QUERY=1} in this process, so that libtpu contacts no metadata server.
   *
   * @param plugin a shared library such as {@code libtpu.so}
   * @param name the plugin's name for the system, such as {@code v5e:16x16}
   * @param options the plugin's options for creating a topology. For a TPU name, {@code
   *     chip_config_name}, {@code chips_per_host_bounds} and {@code num_slices} have defaults
   * @return the devices
   */
  public static Topology described(Path plugin, String name, Map<String, ?> options) {
    return Topology.of(
        DiscoveredDevices.ofPlugin(PjrtDevices.described(plugin, name, options), Sysfs.THIS_HOST));
  }

  private static Topology onThisHost(List<Device> devices) {
    return new Topology(devices, Sysfs.THIS_HOST.numaNodes(), Sysfs.THIS_HOST.rdmaDevices());
  }
}
