package dev.weft.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.bindings.NativeTools;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.MeshShape;
import dev.weft.testsupport.ChildJvm;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PjrtTest {
  private static final List<Device> DEVICES =
      IntStream.range(0, 4)
          .mapToObj(
              i ->
                  Device.builder(10 + i, "tpu", "TPU7x")
                      .processIndex(i / 2)
                      .coords(1, 2, 3)
                      .coreOnChip(i % 2)
                      .sliceIndex(i / 2)
                      .build())
          .toList();

  @TempDir Path folder;

  private Path plugin(String name, String... flags) throws Exception {
    return NativeTools.compileLibrary(getClass(), "pjrt_double.c", folder.resolve(name), flags);
  }

  private String probe(Map<String, String> variables, String... requests) throws Exception {
    return NativeTools.runJava(folder, variables, DiscoveryProgram.class, requests).succeeded();
  }

  @Test
  void describesANamedTopologyWithTheMetadataQueryOff() throws Exception {
    Path plugin = plugin("libtpu.so");
    String output =
        probe(Map.of("TPU_SKIP_MDS_QUERY", "0"), "v5p:2x2x1 " + plugin, "v5e:1x1 " + plugin);

    assertThat(DiscoveryProgram.topologyIn(output).devices()).isEqualTo(DEVICES);
    assertThat(output)
        .containsOnlyOnce("initialised")
        .containsSubsequence(
            "loaded with TPU_SKIP_MDS_QUERY=1",
            "topology v5:2x2x1\n",
            "chip_config_name='megacore'",
            "chips_per_host_bounds=2;2;1;",
            "num_slices=1",
            "freed topology",
            "topology v5e:1x1\n",
            "chip_config_name='default'",
            "chips_per_host_bounds=1;1;1;",
            "freed topology");
  }

  @Test
  void listsAttachedDevicesAndPassesEveryTypeOfOption() throws Exception {
    Path plugin = plugin("libtpu.so");
    String output =
        probe(Map.of("TPU_LIBRARY_PATH", plugin.toString()), "local", "attached " + plugin);

    assertThat(DiscoveryProgram.topologyIn(output).devices()).isEqualTo(DEVICES);
    assertThat(output)
        .contains("text='hello'", "number=1099511627776", "list=2;3;", "ratio=0.50", "flag=true")
        .containsSubsequence("freed client", "freed client");
  }

  @Test
  void reportsFailuresAndVersionsAndFreesEverything() throws Exception {
    Path plugin = plugin("libtpu.so");
    Path old = plugin("old.so", "-DTABLE_SIZE=offsetof(PJRT_Api,PJRT_TopologyDescription_Create)");
    Path future = plugin("future.so", "-DMAJOR=1");

    assertThat(
            probe(Map.of(), "unknown " + plugin, "broken " + plugin, "any " + old, "any " + future))
        .containsSubsequence(
            "freed error",
            "PJRT_TopologyDescription_Create failed with code 5: no such thing\n",
            "freed error",
            "freed topology",
            "PJRT_DeviceDescription_Kind failed with code 5",
            "(PJRT API 0.40) lacks PJRT_TopologyDescription_Create",
            "has PJRT API 1.40, and Weft needs 0.x");
  }

  @Test
  void givesUpOnASliceWhoseOtherHostsNeverCome() throws Exception {
    Path plugin = plugin("libtpu.so", "-DALONE=1");

    assertThat(probe(Map.of("WEFT_JOIN_TIMEOUT", "200ms"), "attached " + plugin))
        .contains(
            "IllegalStateException: " + plugin + " has not listed its devices within 0.2 s",
            "run discovery on all of them");
  }

  @Test
  void refusesAMissingPluginAndABadOption() {
    Path absent = folder.resolve("absent.so");

    assertThatIllegalArgumentException()
        .isThrownBy(() -> Discovery.attached(absent, Map.of()))
        .withMessageContaining("absent.so");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Discovery.attached(absent, Map.of("bounds", List.of("2"))))
        .withMessageContaining("bounds=[2] must be");
  }

  @Test
  @Tag("slow")
  void jaxsCudaPluginAnswersWithoutAGpu() throws Exception {
    String plugin = System.getenv("WEFT_TEST_PJRT_PLUGIN");
    assumeTrue(plugin != null, "WEFT_TEST_PJRT_PLUGIN does not name xla_cuda_plugin.so");
    Topology topology =
        DiscoveryProgram.topologyIn(
            ChildJvm.of(DiscoveryProgram.class, "cuda " + plugin).run().succeeded());

    assertThat(topology.devices()).hasSize(8);
    assertThat(topology.devices().getLast())
        .isEqualTo(
            Device.builder(7, "gpu", "NVIDIA H100")
                .processIndex(1)
                .coords(0, 1, 3)
                .sliceIndex(0)
                .build());
    assertThat(DeviceMesh.of(topology, MeshShape.of(2, 4)).hops().getLast().crossings()).isZero();
  }
}
