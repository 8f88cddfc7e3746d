package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.topology.Device;
import dev.weft.topology.Topology;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeviceMeshTest {
  private static DeviceMesh mesh(String topology, String shape, Layout layout) {
    return DeviceMesh.of(Topology.named(topology), MeshShape.parse(shape), layout);
  }

  @Test
  void ranksRunHostByHostAndKnowTheirCoordinates() {
    DeviceMesh mesh = mesh("v5e:4x4", "data=-1, model=4", Layout.REFERENCE);

    assertThat(mesh).hasToString("mesh(data=4, model=4)");
    assertThat(mesh.size("data")).isEqualTo(4);
    assertThat(IntStream.range(0, 5).map(rank -> mesh.device(rank).id()))
        .containsExactly(0, 1, 4, 5, 2);
    assertThat(mesh.coordinates(3)).containsExactly(1, 1);
    assertThat(mesh.coordinate(4, "model")).isEqualTo(2);
    assertThat(mesh.rankAt(0, 2)).isEqualTo(4);
  }

  @Test
  void badLookUpsSayWhatThereIs() {
    DeviceMesh mesh = mesh("gpu:2x4", "data=2,model=4", Layout.REFERENCE);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> mesh.size("fsdp"))
        .withMessageContaining("[data, model]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> mesh.coordinates(8))
        .withMessageContaining("from 0 to 7");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> mesh.rankAt(0, 4))
        .withMessageContaining("[0, 4] is outside");
    assertThatIllegalArgumentException().isThrownBy(() -> mesh.rankAt(0));
  }

  @ParameterizedTest
  @CsvSource({
    // A line without wrap-around comes back the long way, or is folded.
    "v5e:8x1, REFERENCE, 4, 14",
    "v5e:8x1, FEWEST_HOPS, 2, 14",
    "v5e:16x1, REFERENCE, 1, 16",
    "v4:16x1x1, REFERENCE, 15, 30",
    // Out on one core and back on the other.
    "tpu7x:4x1x1, FEWEST_HOPS, 1, 6",
    // An odd grid has no ring along the links: one step must be a diagonal.
    "v5e:5x5, FEWEST_HOPS, 2, 26",
    "v5p:16x20x28, FEWEST_HOPS, 1, 8960"
  })
  void countsTheHopsOfOneRing(String topology, Layout layout, int longest, long total) {
    AxisHops hops = mesh(topology, "-1", layout).hops().getFirst();

    assertThat(hops.longestStep()).isEqualTo(longest);
    assertThat(hops.totalHops()).isEqualTo(total);
  }

  @Test
  void stepsBetweenHostsAreCrossings() {
    assertThat(mesh("gpu:2x4", "data=4,model=2", Layout.REFERENCE).hops())
        .containsExactly(new AxisHops("data", 1, 8, 8, 4), new AxisHops("model", 1, 8, 8, 0));
  }

  @Test
  void fewestHopsFollowsNvLink() {
    int[][] peers = {{2, 3}, {2, 3}, {0, 1}, {0, 1}};
    Topology square =
        Topology.of(
            IntStream.range(0, 4)
                .mapToObj(id -> Device.builder(id, "gpu", "V100").nvlinkPeers(peers[id]).build())
                .toList());

    assertThat(DeviceMesh.of(square, MeshShape.of(4)).hops().getFirst().longestStep()).isEqualTo(2);
    assertThat(DeviceMesh.of(square, MeshShape.of(4), Layout.FEWEST_HOPS).deviceIds())
        .containsExactly(0, 2, 1, 3);
  }

  @Test
  void fallbacksToListOrderAreLogged() {
    Logger log = Logger.getLogger(DeviceMesh.class.getName());
    List<String> messages = new ArrayList<>();
    log.setFilter(entry -> !messages.add(entry.getMessage()));
    try {
      mesh("v5e:16x16", "64,4", Layout.REFERENCE);
      assertThat(messages).isEmpty();
      mesh("v5e:8x32", "64,4", Layout.REFERENCE);
      assertThat(messages).singleElement().asString().contains("8x32x1", "list order");
      DeviceMesh.of(
          Topology.of(List.of(Device.builder(0, "TPU", "TPU v4").build())), MeshShape.of(1));
      assertThat(messages.getLast()).contains("\"TPU\" has no layout; write \"tpu\"");
    } finally {
      log.setFilter(null);
    }
  }

  @Test
  void aRefusalKeepsTheNamesAndTheInnerAxes() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> mesh("v4:4x4x4", "data=3,fsdp=8,model=4", Layout.REFERENCE))
        .withMessageContaining("64 devices")
        .withMessageContaining("96 devices")
        .withMessageEndingWith("A shape that works: data=2,fsdp=8,model=4");
  }

  @Test
  void sizesWhoseProductOverflowsAreRefused() {
    // These multiply to 4 in 32-bit arithmetic.
    assertThatIllegalArgumentException()
        .isThrownBy(() -> mesh("cpu:1x4", "4,1073741825", Layout.REFERENCE))
        .withMessageContaining("4294967300");
  }
}
