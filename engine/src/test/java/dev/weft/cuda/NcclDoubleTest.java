package dev.weft.cuda;

import dev.weft.conformance.Conformance.Effort;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The NCCL back end on the strict doubles of NCCL and the driver. */
class NcclDoubleTest {
  @TempDir static Path dir;

  @BeforeAll
  static void build() throws Exception {
    NcclDouble.build(dir);
  }

  @TestFactory
  List<DynamicTest> conformanceAndCalls() {
    return run(Effort.SMOKE, NcclConformanceScenarios.class, NcclScenarios.class);
  }

  @TestFactory
  List<DynamicTest> streamsAndFaults() {
    return run(Effort.SMOKE, NcclStreamScenarios.class, NcclFaultScenarios.class);
  }

  @TestFactory
  @Tag("slow")
  List<DynamicTest> widerConformance() {
    return run(Effort.STANDARD, NcclConformanceScenarios.class, NcclLongScenarios.class);
  }

  /** The environment of a JVM that uses the doubles in a directory, with four GPUs. */
  static Map<String, String> environment(Path directory, Effort effort) {
    return Map.of(
        "LD_LIBRARY_PATH",
        directory.toString(),
        "DOUBLE_DEVICES",
        "4",
        "WEFT_TRACE_DIR",
        directory.toString(),
        ConformanceScenarios.EFFORT,
        effort.name());
  }

  private static List<DynamicTest> run(Effort effort, Class<?>... classes) {
    return Scenarios.run(environment(dir, effort), classes);
  }
}
