package dev.weft.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.Cli;
import dev.weft.testsupport.GpuDoubles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code weft perf} on CUDA memory, against the engine's doubles of the driver and NCCL. */
class CudaPerfTest {
  @TempDir Path dir;

  @Test
  @Tag("system")
  void measuresAndChecksEveryKind() {
    assumeTrue(GpuDoubles.canBeBuilt(), GpuDoubles.NEEDS);
    GpuDoubles.buildDriverAndNccl(dir);
    for (String kind : new String[] {"pinned", "managed", "device"}) {
      Cli cli = perf("-np 2 -b 8 -e 256K -f 32768 -n 2 -w 1 --memory " + kind);
      assertThat(cli.status()).as(cli.err()).isZero();
      assertThat(cli.out()).contains(kind + " buffers", "262144", "Out of bounds values : 0 OK");
      assertThat(cli.err()).doesNotContain("double: ");
      assertThat(cli.out().lines().filter(line -> line.startsWith("# Path")))
          .isEqualTo(kind.equals("device") ? List.of("# Path: nccl") : List.of());
    }
    assertThat(perf("-np 3 -b 8 -e 8 -n 2 -w 1 --memory device --json").out())
        .containsPattern("(?s)\"paths\".*\"staged: ranks 0 and 2 use the same GPU");
  }

  @Test
  void saysWhyThereIsNoGpu() throws IOException {
    Files.writeString(dir.resolve("libcuda.so.1"), "hides a real driver");
    Cli cli = perf("-b 8 -e 8 --memory device");
    assertThat(cli.status()).isEqualTo(1);
    assertThat(cli.err()).contains("install NVIDIA's driver").doesNotContain("\tat ");
  }

  private Cli perf(String options) {
    return Cli.fork(
        Map.of("LD_LIBRARY_PATH", dir.toString()), ("perf all-reduce " + options).split(" ", -1));
  }
}
