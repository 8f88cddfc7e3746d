package dev.weft.cuda;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The CUDA scenarios on the strict double of the driver. */
class CudaDoubleTest {
  @TempDir Path dir;

  @TestFactory
  List<DynamicTest> scenarios() throws Exception {
    return Scenarios.run(environment(), MemoryScenarios.class, CollectiveScenarios.class);
  }

  private Map<String, String> environment() throws Exception {
    return Map.of(
        "LD_LIBRARY_PATH", DriverDouble.build(dir).toString(), "WEFT_TRACE_DIR", dir.toString());
  }
}
