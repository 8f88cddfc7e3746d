package dev.weft.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Config;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.bindings.NativeTools;
import dev.weft.internal.probe.CudaFacts;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WithoutAGpuTest {
  @TempDir Path dir;

  @Test
  void nvidiasStubLibraryIsReportedCleanly() throws Exception {
    assertThat(NativeTools.runJava(NativeTools.stubs(), Map.of(), Open.class).succeeded())
        .contains("0 GPUs", "result 34: cuInit failed with CUDA_ERROR_STUB_LIBRARY")
        .contains("take the CUDA toolkit's stubs folder off LD_LIBRARY_PATH")
        .contains("absent: true");
  }

  @Test
  void aMissingDriverIsReportedCleanly() throws Exception {
    Files.writeString(dir.resolve("libcuda.so.1"), "hides a real driver");
    assertThat(NativeTools.runJava(dir, Map.of(), Open.class).succeeded())
        .contains("0 GPUs", "result -1: libcuda.so.1 cannot be loaded: install NVIDIA's driver")
        .contains("absent: true");
  }

  @Test
  void aJobWithoutCudaLoadsNoneOfIt() throws Exception {
    Map<String, String> verbose = Map.of("JAVA_TOOL_OPTIONS", "-verbose:class");
    assertThat(NativeTools.runJava(dir, verbose, HostOnly.class).succeeded().lines())
        .filteredOn(line -> line.contains("] dev.weft.") && !line.contains("WithoutAGpuTest"))
        .anyMatch(line -> line.contains("dev.weft.internal.group.CallQueue "))
        .noneMatch(line -> line.matches(".*] dev\\.weft\\.\\S*(cuda|device)\\..*"));
  }

  static final class Open {
    public static void main(String[] args) {
      System.out.println(CudaDevice.count() + " GPUs");
      try {
        CudaDevice.open(0).close();
      } catch (CudaException e) {
        System.out.println("result " + e.result() + ": " + e.getMessage());
      }
      try {
        CudaFacts.query();
      } catch (CudaException e) {
        System.out.println("absent: " + CudaFacts.meansAbsent(e));
      }
    }
  }

  static final class HostOnly {
    public static void main(String[] args) {
      try (Group world = Weft.init(Config.builder().environment(Map.of()).build())) {
        MemorySegment data = MemorySegment.ofArray(new int[4]);
        world.allReduce(data, DType.I32, ReduceOp.SUM);
        world.allReduceAsync(data, DType.I32, ReduceOp.SUM).await();
      }
    }
  }
}
