package dev.weft.topology;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bindings.NativeTools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GpusTest {
  @TempDir Path folder;

  @BeforeEach
  void compileTheDoubles() throws Exception {
    Path cuda =
        NativeTools.compileLibrary(getClass(), "gpu_double.c", folder.resolve("libcuda.so.1"));
    Files.copy(cuda, folder.resolve("libnvidia-ml.so.1"));
  }

  private String probe(String variable, String... requests) throws Exception {
    Map<String, String> variables = Map.of(variable, "1", "TPU_LIBRARY_PATH", "");
    return NativeTools.runJava(folder, variables, DiscoveryProgram.class, requests).succeeded();
  }

  private static Device.Builder gpu(int id, char letter) {
    return Device.builder(id, "gpu", "GPU " + letter)
        .processIndex(0)
        .pciAddress("0000:a" + (letter - 'A') + ":00.0");
  }

  @Test
  void joinsCudaNvmlAndSysfsByPciAddress() throws Exception {
    Path inSysfs = Files.createDirectories(folder.resolve("bus/pci/devices/0000:a1:00.0"));
    Files.writeString(inSysfs.resolve("numa_node"), "3\n");
    String output = probe("HEALTHY", "gpus " + folder);

    assertThat(DiscoveryProgram.topologyIn(output).devices())
        .containsExactly(
            gpu(0, 'E').build(),
            gpu(1, 'D').nvlinkPeers(2).build(),
            gpu(2, 'C').nvlinkPeers(1).build(),
            gpu(3, 'B').nvlinkPeers(4).numaNode(3).build(),
            gpu(4, 'A').nvlinkPeers(3).build());
    assertThat(output).containsOnlyOnce("NVML shut down");
  }

  @Test
  void aPluginsGpusOnThisHostGetTheirNumaNodesFromSysfs() throws Exception {
    NativeTools.compileLibrary(
        getClass(), "pjrt_double.c", folder.resolve("plugin.so"), "-DPLATFORM=\"cuda\"");
    Path inSysfs = Files.createDirectories(folder.resolve("bus/pci/devices/0000:a1:00.0"));
    Files.writeString(inSysfs.resolve("numa_node"), "3\n");

    assertThat(DiscoveryProgram.topologyIn(probe("HEALTHY", "attached-in " + folder)).devices())
        .map(gpu -> gpu.pciAddress().orElse("elsewhere") + " " + gpu.numaNode().orElse(-1))
        .containsExactly("0000:a1:00.0 3", "0000:a0:00.0 -1", "elsewhere -1", "elsewhere -1");
  }

  @Test
  void withoutNvmlTheGpusComeWithAWarning() throws Exception {
    String output = probe("NO_NVML", "local");

    assertThat(DiscoveryProgram.topologyIn(output).devices())
        .hasSize(5)
        .allMatch(gpu -> gpu.nvlinkPeers().isEmpty());
    assertThat(output).contains("NVLink peers are left out", "Driver Not Loaded");
  }

  @Test
  void withoutGpusTheHostIsOneCpuDevice() throws Exception {
    String output = probe("NO_GPU", "local", "gpus " + folder);

    assertThat(DiscoveryProgram.topologyIn(output).devices())
        .extracting(Device::platform)
        .containsExactly("cpu");
    assertThat(output)
        .contains("IllegalStateException: cuInit failed with CUDA_ERROR_NO_DEVICE (100)");
  }
}
