package dev.weft.internal.device;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bindings.NativeTools;
import dev.weft.testsupport.ChildProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What NVIDIA's compilers can say of the shipped PTX without a GPU. */
class PtxTest {
  private static final Path SHIPPED = Path.of("src/main/resources/dev/weft/internal/device");
  private static final List<String> FILES = List.of("fold.ptx", "floats.ptx");

  @TempDir Path dir;

  @Test
  void itIsWhatItsSourceCompilesTo() throws Exception {
    NativeTools.gpuCompiler();
    NativeTools.requireGcc();
    ChildProcess.run(new ProcessBuilder("../scripts/generate-kernels", dir.toString())).succeeded();
    assertThat(dir.toFile().list()).containsExactlyInAnyOrderElementsOf(FILES);
    for (String file : FILES) {
      assertThat(Files.mismatch(SHIPPED.resolve(file), dir.resolve(file)))
          .as("where %s is stale; run scripts/generate-kernels", file)
          .isEqualTo(-1);
    }
  }

  /** The driver may fuse an addition and a multiplication unless they name their rounding. */
  @Test
  void itsArithmeticIsExactAndItsVersionOld() throws Exception {
    for (String file : FILES) {
      List<String> lines = Files.readAllLines(SHIPPED.resolve(file));
      assertThat(lines).contains(".version 7.0");
      assertThat(lines.stream().map(line -> line.strip().split("\\s", 2)[0]).distinct())
          .filteredOn(name -> name.matches("(add|sub|mul|div|rcp|fma|mad)\\..*f(32|64)|.*\\.ftz.*"))
          .isNotEmpty()
          .allMatch(name -> name.matches("(add|mul|div)\\.rn\\.f(32|64)"));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {70, 75, 80, 86, 89, 90})
  @Tag("system")
  void ptxasAcceptsItAndKeepsItInRegisters(int architecture) {
    for (String file : FILES) {
      Path binary = dir.resolve(file + ".cubin");
      ProcessBuilder ptxas =
          new ProcessBuilder(
              NativeTools.gpuCompiler().resolve("ptxas").toString(),
              "--gpu-name=sm_" + architecture,
              "--warning-as-error",
              "--warn-on-spills",
              "--warn-on-local-memory-usage",
              "--output-file=" + binary,
              SHIPPED.resolve(file).toString());
      ChildProcess.run(ptxas).succeeded();
      assertThat(binary).isNotEmptyFile();
    }
  }
}
