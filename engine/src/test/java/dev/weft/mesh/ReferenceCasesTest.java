package dev.weft.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ReferenceCasesTest {
  private static final Set<String> FAULTS_OF_THE_SHAPE =
      Set.of(
          "ICI and DCN ranks differ",
          "more than one -1",
          "cannot infer -1",
          "negative axis size",
          "leading axis not a multiple of granule count",
          "no axis can span the granules",
          "DCN size differs from granule count",
          "ICI size differs from devices per granule");

  static List<ReferenceCase> cases() throws IOException {
    return ReferenceCase.all();
  }

  @Test
  void allCasesAreThere() throws IOException {
    assertThat(cases()).hasSize(317);
  }

  @ParameterizedTest
  @MethodSource("cases")
  void answersAsTheReferenceDoes(ReferenceCase known) {
    if (known.error() != null && !known.error().startsWith("split search")) {
      assertRefused(known);
      return;
    }
    DeviceMesh mesh = DeviceMesh.of(known.topology(), known.request());
    if (known.error() == null) {
      assertThat(mesh.shape()).isEqualTo(known.shape());
      assertThat(mesh.deviceIds()).isEqualTo(known.deviceIds());
    } else {
      assertThat(mesh.shape()).isEqualTo(known.request().request().sizes());
    }
    MeshChecks.assertEveryDeviceOnce(mesh, known.topology());

    DeviceMesh tight = DeviceMesh.of(known.topology(), known.request(), Layout.FEWEST_HOPS);
    MeshChecks.assertEveryDeviceOnce(tight, known.topology());
    MeshChecks.assertNeverWorse(tight, mesh);
  }

  private static void assertRefused(ReferenceCase known) {
    Throwable refusal = catchThrowable(() -> DeviceMesh.of(known.topology(), known.request()));
    assertThat(refusal)
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith(known.error() + ": ")
        .hasMessageMatching(".*: .*\\d.*");
    Optional<MeshShape> advised = MeshChecks.advisedShape(refusal);
    if (advised.isPresent()) {
      MeshChecks.assertEveryDeviceOnce(
          DeviceMesh.of(known.topology(), advised.get()), known.topology());
    } else {
      assertThat(refusal).hasMessageEndingWith("correct the device list");
      assertThat(known.error()).isNotIn(FAULTS_OF_THE_SHAPE);
    }
  }
}
