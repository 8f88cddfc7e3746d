package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.mesh.layout.PhysicalBox;
import dev.weft.topology.Device;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Holds the table of gains in docs/meshes.md. */
class HopGainTest {
  private record Tally(
      int cases, int someAxisLoose, int lastAxisLoose, long lastAxisLongestSteps, long totalHops) {}

  @Test
  void gainOverTheRegularTpuCases() throws IOException {
    assertThat(List.of(tally(Layout.REFERENCE), tally(Layout.FEWEST_HOPS)))
        .containsExactly(
            new Tally(213, 188, 111, 548, 191_900), new Tally(213, 108, 20, 226, 119_992));
  }

  private static Tally tally(Layout layout) throws IOException {
    int cases = 0;
    int someAxisLoose = 0;
    int lastAxisLoose = 0;
    long lastAxisLongestSteps = 0;
    long totalHops = 0;
    for (ReferenceCase known : ReferenceCase.all()) {
      if (known.error() != null || !isRegularTpu(known.topology().devices())) {
        continue;
      }
      DeviceMesh mesh = DeviceMesh.of(known.topology(), known.request(), layout);
      List<AxisHops> hops = mesh.hops().stream().filter(h -> mesh.size(h.axis()) > 1).toList();
      cases++;
      someAxisLoose += hops.stream().anyMatch(axis -> axis.longestStep() > 1) ? 1 : 0;
      lastAxisLoose += hops.getLast().longestStep() > 1 ? 1 : 0;
      lastAxisLongestSteps += hops.getLast().longestStep();
      totalHops += hops.stream().mapToLong(AxisHops::totalHops).sum();
    }
    return new Tally(cases, someAxisLoose, lastAxisLoose, lastAxisLongestSteps, totalHops);
  }

  private static boolean isRegularTpu(List<Device> devices) {
    return devices.size() >= 4
        && devices.getFirst().platform().equals("tpu")
        && devices.stream().map(Device::kind).distinct().count() == 1
        && devices.stream().collect(Collectors.groupingBy(Device::sliceIndex)).values().stream()
            .allMatch(slice -> PhysicalBox.ifRegular(slice).isPresent());
  }
}
