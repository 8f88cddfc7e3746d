package dev.weft.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.MeshShape;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Discovery on the TPUs that the library in {@code TPU_LIBRARY_PATH} lists. */
@Tag("hardware")
class TpuHardwareTest {
  @Test
  void everyDeviceHasItsOwnPlaceInAMesh() {
    assumeFalse(
        System.getenv().getOrDefault("TPU_LIBRARY_PATH", "").isEmpty(),
        "TPU_LIBRARY_PATH is not set");
    Topology topology = Discovery.local();
    System.out.println(topology.toJson());
    List<Device> devices = topology.devices();
    assertThat(devices)
        .isNotEmpty()
        .allMatch(device -> device.platform().equals("tpu") && device.coords().isPresent())
        .map(device -> List.of(device.sliceIndex(), device.coords(), device.coreOnChip()))
        .doesNotHaveDuplicates();
    assertThat(Topology.parse(topology.toJson())).isEqualTo(topology);

    DeviceMesh mesh = DeviceMesh.of(topology, MeshShape.of(devices.size()));
    System.out.println(mesh);
    assertThat(mesh.devices()).containsExactlyInAnyOrderElementsOf(devices);
  }
}
