package dev.weft.cuda;

import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.device.FoldScenarios;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The CUDA scenarios on the strict double of the driver. */
class CudaDoubleTest {
  @TempDir Path dir;

  @TestFactory
  List<DynamicTest> memoryAndCalls() throws Exception {
    return run(
        Effort.SMOKE, MemoryScenarios.class, DriverScenarios.class, CollectiveScenarios.class);
  }

  @TestFactory
  List<DynamicTest> foldKernel() throws Exception {
    return run(Effort.SMOKE, FoldScenarios.class);
  }

  @TestFactory
  @Tag("system")
  List<DynamicTest> faults() throws Exception {
    return run(Effort.SMOKE, FaultScenarios.class);
  }

  @TestFactory
  List<DynamicTest> conformance() throws Exception {
    return run(Effort.SMOKE, ConformanceScenarios.class);
  }

  @TestFactory
  @Tag("slow")
  List<DynamicTest> widerConformance() throws Exception {
    return run(Effort.QUICK, ConformanceScenarios.class, ManySlicesScenarios.class);
  }

  private List<DynamicTest> run(Effort effort, Class<?>... classes) throws Exception {
    // An empty file hides the machine's own NCCL, which cannot run on the driver's double.
    Files.write(dir.resolve("libnccl.so.2"), new byte[0]);
    Map<String, String> environment =
        Map.of(
            "LD_LIBRARY_PATH",
            DriverDouble.build(dir).toString(),
            "WEFT_TRACE_DIR",
            dir.toString(),
            ConformanceScenarios.EFFORT,
            effort.name());
    return Scenarios.run(environment, classes);
  }
}
