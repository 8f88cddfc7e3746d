package dev.weft.internal.device;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bindings.NativeTools;
import dev.weft.testsupport.ChildProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What NVIDIA's compilers can say of the shipped PTX without a GPU. */
class FoldPtxTest {
  private static final Path PTX = Path.of("src/main/resources/dev/weft/internal/device/fold.ptx");

  @TempDir Path dir;

  @Test
  void itIsWhatItsSourceCompilesTo() throws Exception {
    NativeTools.gpuCompiler();
    NativeTools.requireGcc();
    Path fresh = dir.resolve("fold.ptx");
    ChildProcess.run(new ProcessBuilder("../scripts/generate-kernel", fresh.toString()))
        .succeeded();
    assertThat(Files.mismatch(PTX, fresh))
        .as("where fold.ptx is stale; run scripts/generate-kernel")
        .isEqualTo(-1);
  }

  /** The driver may fuse an addition and a multiplication unless they name their rounding. */
  @Test
  void itsArithmeticIsExactAndItsVersionOld() throws Exception {
    String ptx = Files.readString(PTX);
    assertThat(ptx.lines().map(line -> line.strip().split("\\s", 2)[0]).distinct())
        .filteredOn(name -> name.matches("(add|sub|mul|div|rcp|fma|mad)\\..*f(32|64)|.*\\.ftz.*"))
        .containsExactlyInAnyOrder(
            "add.rn.f32", "mul.rn.f32", "div.rn.f32", "add.rn.f64", "mul.rn.f64", "div.rn.f64");
    assertThat(ptx.lines()).contains(".version 7.0");
  }

  @ParameterizedTest
  @ValueSource(ints = {70, 75, 80, 86, 89, 90})
  @Tag("system")
  void ptxasAcceptsItAndKeepsItInRegisters(int architecture) {
    ProcessBuilder ptxas =
        new ProcessBuilder(
            NativeTools.gpuCompiler().resolve("ptxas").toString(),
            "--gpu-name=sm_" + architecture,
            "--warning-as-error",
            "--warn-on-spills",
            "--warn-on-local-memory-usage",
            "--output-file=" + dir.resolve("fold.cubin"),
            PTX.toString());
    ChildProcess.run(ptxas).succeeded();
    assertThat(dir.resolve("fold.cubin")).isNotEmptyFile();
  }
}
