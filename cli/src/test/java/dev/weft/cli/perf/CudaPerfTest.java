package dev.weft.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code weft perf} on CUDA memory, against the engine's double of the driver. */
class CudaPerfTest {
  private static final String BUILD_DOUBLE =
      "gcc -shared -fPIC -I \"${XDG_CACHE_HOME:-$HOME/.cache}/weft/native/include\""
          + " ../engine/src/test/resources/dev/weft/cuda/driver_double.c -o \"$0/libcuda.so.1\"";

  @TempDir Path dir;

  @Test
  @Tag("system")
  void measuresAndChecksEveryKind() {
    Cli built = Cli.finish(new ProcessBuilder("sh", "-c", BUILD_DOUBLE, dir.toString()));
    assumeTrue(
        built.status() == 0 || "1".equals(System.getenv("WEFT_REQUIRE_NATIVE_TESTS")),
        "needs gcc and scripts/fetch-headers");
    assertThat(built.status()).as(built.err()).isZero();
    for (String kind : new String[] {"pinned", "managed", "device"}) {
      Cli cli = perf("-np 2 -b 8 -e 256K -f 32768 -n 2 -w 1 --memory " + kind);
      assertThat(cli.status()).as(cli.err()).isZero();
      assertThat(cli.out()).contains(kind + " buffers", "262144", "Out of bounds values : 0 OK");
      assertThat(cli.err()).doesNotContain("driver double");
    }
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
