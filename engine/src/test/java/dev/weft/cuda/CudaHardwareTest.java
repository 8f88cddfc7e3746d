package dev.weft.cuda;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.device.FoldScenarios;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The scenarios of {@link CudaDoubleTest} that inject nothing, on this machine's GPUs. */
@Tag("hardware")
class CudaHardwareTest {
  /** One test and not a factory, so that every runner counts it as skipped without a GPU. */
  @Test
  void scenarios() throws Exception {
    try {
      CudaDevice.open(0).close();
    } catch (CudaException e) {
      abort("no GPU: " + e.getMessage());
    }
    List<DynamicTest> outcomes =
        Scenarios.run(
            Map.of(ConformanceScenarios.EFFORT, Effort.QUICK.name()),
            MemoryScenarios.class,
            FoldScenarios.class,
            CollectiveScenarios.class,
            ConformanceScenarios.class,
            ManySlicesScenarios.class);
    assertAll(outcomes.stream().map(DynamicTest::getExecutable));
  }
}
