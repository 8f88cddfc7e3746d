package dev.weft.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.config.Settings;
import dev.weft.internal.device.NcclLibrary;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The scenarios of {@link NcclDoubleTest} that need no double, on this machine's GPUs and NCCL. */
class NcclHardwareTest {
  @TempDir Path dir;

  /** A communicator of one rank is made, used and freed, and two ranks on one GPU are staged. */
  @Test
  @Tag("hardware")
  void whatOneGpuCanShow() {
    Map<String, String> environment = thisMachine(1);
    String visible = System.getenv().getOrDefault("CUDA_VISIBLE_DEVICES", "0");
    environment.put("CUDA_VISIBLE_DEVICES", visible.split(",", 2)[0]);
    checkOneGpu(environment);
  }

  /** Scenarios of three or four ranks run only with as many GPUs. */
  @Test
  @Tag("hardware")
  void whatNeedsSeveralGpus() {
    check(
        thisMachine(2),
        NcclConformanceScenarios.class,
        NcclScenarios.class,
        NcclLongScenarios.class);
  }

  /** So that the tests above work on the day that they meet a GPU. */
  @Test
  @Tag("system")
  void theTestOfOneGpuPassesOnTheDoubles() throws Exception {
    Map<String, String> environment =
        new HashMap<>(NcclDoubleTest.environment(NcclDouble.build(dir), Effort.SMOKE));
    environment.put("DOUBLE_DEVICES", "1");
    checkOneGpu(environment);
  }

  private static void checkOneGpu(Map<String, String> environment) {
    assertThat(check(environment, NcclConformanceScenarios.class, NcclScenarios.class))
        .contains("oneRankConforms()", "ranksOnOneGpuAreStaged()");
  }

  /** Returns the names of the scenarios that had the GPUs they need. */
  private static List<String> check(Map<String, String> environment, Class<?>... classes) {
    List<DynamicTest> outcomes = Scenarios.runThoseThatFit(environment, classes);
    assertAll(outcomes.stream().map(DynamicTest::getExecutable));
    List<String> names = outcomes.stream().map(DynamicTest::getDisplayName).toList();
    System.out.println("NCCL scenarios that ran: " + names);
    return names;
  }

  private Map<String, String> thisMachine(int gpus) {
    int found = CudaDevice.count();
    assumeTrue(found >= gpus, "it needs " + gpus + " GPU(s), and this machine has " + found);
    Path library = new Settings(System.getenv()).nccl().library();
    NcclLibrary.load(library).problem().ifPresent(problem -> abort(problem));
    return new HashMap<>(
        Map.of(
            "WEFT_NCCL_LIBRARY",
            library == null ? "" : library.toAbsolutePath().toString(),
            "NCCL_SOCKET_IFNAME",
            "lo",
            "WEFT_TRACE_DIR",
            dir.toString(),
            ConformanceScenarios.EFFORT,
            Effort.QUICK.name()));
  }
}
