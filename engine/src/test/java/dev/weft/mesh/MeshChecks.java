package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.topology.Device;
import dev.weft.topology.Topology;
import java.util.List;
import java.util.Optional;

/** What every mesh, and every refusal, must satisfy. */
final class MeshChecks {
  private static final String ADVICE = "A shape that works: ";

  private MeshChecks() {}

  static void assertEveryDeviceOnce(DeviceMesh mesh, Topology topology) {
    assertThat(mesh.deviceIds().stream().sorted().toList())
        .isEqualTo(topology.devices().stream().map(Device::id).sorted().toList());
    assertThat(mesh.shape().stream().reduce(1, (a, b) -> a * b)).isEqualTo(mesh.size());
  }

  static void assertNeverWorse(DeviceMesh tight, DeviceMesh reference) {
    assertThat(tight.shape()).isEqualTo(reference.shape());
    List<AxisHops> bounds = reference.hops();
    List<AxisHops> hops = tight.hops();
    for (int axis = 0; axis < bounds.size(); axis++) {
      assertThat(hops.get(axis).longestStep()).isLessThanOrEqualTo(bounds.get(axis).longestStep());
      assertThat(hops.get(axis).totalHops()).isLessThanOrEqualTo(bounds.get(axis).totalHops());
      assertThat(hops.get(axis).crossings()).isLessThanOrEqualTo(bounds.get(axis).crossings());
    }
  }

  /** The shape that a refusal recommends. */
  static Optional<MeshShape> advisedShape(Throwable refusal) {
    String message = refusal.getMessage();
    if (!message.contains(ADVICE)) {
      return Optional.empty();
    }
    String[] parts =
        message.substring(message.indexOf(ADVICE) + ADVICE.length()).split("ICI | with DCN ", -1);
    return Optional.of(
        parts.length == 1
            ? MeshShape.parse(parts[0])
            : MeshShape.hybrid(MeshShape.parse(parts[1]), MeshShape.parse(parts[2])));
  }
}
