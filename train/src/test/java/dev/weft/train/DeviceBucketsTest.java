package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cuda.CudaDevice;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.GpuDoubles;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@link DeviceTraining} in a JVM of its own, because a JVM keeps its first driver. */
class DeviceBucketsTest {
  @TempDir Path dir;

  @Test
  @Tag("system")
  void onTheDoubles() {
    assumeTrue(GpuDoubles.canBeBuilt(), GpuDoubles.NEEDS);
    String libraries = GpuDoubles.buildDriverAndNccl(dir).toString();
    assertThat(run(Map.of("LD_LIBRARY_PATH", libraries), DeviceTraining.ON_THE_DOUBLE))
        .contains(DeviceTraining.PASSED, "path nccl", "path staged")
        .doesNotContain("double: ");
  }

  @Test
  @Tag("hardware")
  void onThisMachinesGpus() {
    assumeTrue(CudaDevice.count() > 0, "no GPU");
    String library = System.getenv().getOrDefault("WEFT_NCCL_LIBRARY", "");
    assertThat(run(Map.of("WEFT_NCCL_LIBRARY", library, "NCCL_SOCKET_IFNAME", "lo")))
        .contains(DeviceTraining.PASSED);
  }

  private String run(Map<String, String> variables, String... arguments) {
    return ChildJvm.of(DeviceTraining.class, arguments)
        .variables(variables)
        .variables(Map.of("WEFT_TRACE_DIR", dir.toString()))
        .run()
        .succeeded();
  }
}
