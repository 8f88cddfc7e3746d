package dev.weft.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.bindings.generated.nvml.Nvml;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NativeLibraryTest {
  @TempDir Path dir;

  @Test
  void theBindingsLoadAgainstNvidiasStubs() throws Exception {
    assertThat(NativeTools.runJava(NativeTools.stubs(), Map.of(), Probe.class).succeeded())
        .contains("constant 34", "cuInit 34", "nvmlInit 9")
        .contains("libcuda.so.1 lacks cuFromTheFuture: update it");
  }

  @Test
  void constantsAndProbesWorkWithoutTheLibrary() throws Exception {
    // The dynamic linker stops at an unloadable file, so this hides a real driver too.
    Files.writeString(dir.resolve("libcuda.so.1"), "not a library");
    assertThat(NativeTools.runJava(dir, Map.of(), Probe.class).succeeded())
        .contains("constant 34", "libcuda.so.1 cannot be loaded: install NVIDIA's driver")
        .doesNotContain("cuInit");
  }

  @Test
  void aNamedLibraryThatIsMissingIsExplained() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> NativeLibrary.entryPoint(dir.resolve("absent.so"), "f"))
        .withMessageEndingWith("absent.so is not a file");
  }

  static final class Probe {
    public static void main(String[] args) {
      System.out.println("constant " + CudaDriver.CUDA_ERROR_STUB_LIBRARY());
      System.out.println(NativeLibrary.CUDA.problem("cuInit", "cuFromTheFuture").orElseThrow());
      if (NativeLibrary.CUDA.isAvailable()) {
        System.out.println("cuInit " + CudaDriver.cuInit(0));
        System.out.println("nvmlInit " + Nvml.nvmlInit_v2());
      }
    }
  }
}
