package dev.weft.cuda;

import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.conformance.Conformance.Effort;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;

/** The scenarios of {@link CudaDoubleTest} that inject nothing, on this machine's GPUs. */
@Tag("hardware")
class CudaHardwareTest {
  @BeforeEach
  void needsAGpu() {
    try {
      CudaDevice.open(0).close();
    } catch (CudaException e) {
      abort("no GPU: " + e.getMessage());
    }
  }

  @TestFactory
  List<DynamicTest> scenarios() throws Exception {
    return Scenarios.run(
        Map.of(ConformanceScenarios.EFFORT, Effort.STANDARD.name()),
        MemoryScenarios.class,
        CollectiveScenarios.class,
        ConformanceScenarios.class);
  }
}
