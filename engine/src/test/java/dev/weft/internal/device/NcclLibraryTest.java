package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bindings.NativeTools;
import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.bindings.generated.nccl.ncclUniqueId;
import dev.weft.testsupport.ChildProcess;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Loading NVIDIA's own NCCL, on a machine that need have no GPU. */
class NcclLibraryTest {
  private static final String SYSTEM = "system";
  private static final String CONNECT = "connect";

  @TempDir Path dir;

  @Test
  void theRealLibraryGivesItsVersionAndReportsTheMissingGpu() throws Exception {
    Files.writeString(dir.resolve("libcuda.so.1"), "hides a real driver");
    Files.createSymbolicLink(dir.resolve("libnccl.so.2"), realLibrary());
    assertThat(run(SYSTEM, realLibrary().toString(), CONNECT))
        .startsWith("libnccl.so.2 2.27.3", realLibrary() + " 2.27.3")
        .last()
        .asString()
        .startsWith("unhandled cuda error")
        .contains(
            "(1); NCCL's last warning was: Cuda failure 'CUDA driver version is insufficient");
  }

  @Test
  void aPathMayNameTheFileOrAFolderAndEveryWrongOneIsExplained() throws Exception {
    Path hidden = Files.writeString(dir.resolve("libnccl.so.2"), "hides the system's");
    Path empty = Files.createDirectory(dir.resolve("empty"));
    Path wheel = dir.resolve("nvidia/nccl");
    Path link = Files.createDirectories(wheel.resolve("lib")).resolve("libnccl.so.2");
    Files.createSymbolicLink(link, realLibrary());
    Path driver = NativeTools.stubs().resolve("libcuda.so.1");
    Path other = libraryOfVersion(22809);
    String remedy = "; correct WEFT_NCCL_LIBRARY";
    assertThat(
            run(
                SYSTEM,
                dir + "/absent",
                empty,
                hidden,
                driver,
                wheel,
                link.getParent(),
                other,
                SYSTEM))
        .containsExactly(
            "libnccl.so.2 cannot be loaded: install NCCL, or set WEFT_NCCL_LIBRARY to the file or its folder (with PyTorch's wheel: site-packages/nvidia/nccl/lib)",
            dir + "/absent is not a file" + remedy,
            empty + " holds no libnccl.so.2" + remedy,
            hidden
                + " cannot be loaded as a shared library; ldd shows whether it lacks another"
                + remedy,
            driver + " is not NCCL, because it lacks ncclGetVersion" + remedy,
            link + " 2.27.3",
            link + " 2.27.3",
            other + " cannot be used, because this JVM already uses " + link + remedy,
            link + " 2.27.3");
  }

  @Test
  void anOldLibraryIsRefused() throws Exception {
    assertThat(run(libraryOfVersion(22606)))
        .singleElement()
        .asString()
        .contains("is NCCL 2.26.6, and Weft needs 2.27.3 or newer");
    assertThat(NcclLibrary.versionText(2708)).isEqualTo("2.7.8");
  }

  @Test
  void theConfigurationHasTheBytesOfTheHeadersInitializer() throws Exception {
    Path source =
        Files.writeString(
            dir.resolve("config.c"),
            """
            #include <nccl.h>
            #include <stdio.h>
            static ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
            int main(void) {
              config.blocking = 0;
              for (size_t i = 0; i < sizeof config; i++) printf("%02x", ((unsigned char *)&config)[i]);
            }
            """);
    Path program =
        NativeTools.compile(source, dir.resolve("config"), List.of("-I" + NativeTools.headers()));
    byte[] ours = NcclLibrary.nonblockingConfig(Arena.ofAuto()).toArray(JAVA_BYTE);
    assertThat(ChildProcess.run(new ProcessBuilder(program.toString())).succeeded().strip())
        .isEqualTo(HexFormat.of().formatHex(ours));
  }

  private static Path realLibrary() {
    return NativeTools.nccl().resolve("libnccl.so.2");
  }

  private Path libraryOfVersion(int version) throws Exception {
    String code = "int ncclGetVersion(int *version) { *version = " + version + "; return 0; }";
    Path source = Files.writeString(dir.resolve("version.c"), code);
    return NativeTools.compile(source, dir.resolve("other.so"), List.of("-shared", "-fPIC"));
  }

  private List<String> run(Object... steps) {
    String[] arguments = List.of(steps).stream().map(Object::toString).toArray(String[]::new);
    Map<String, String> loopback = Map.of("NCCL_SOCKET_IFNAME", "lo");
    return NativeTools.runJava(dir, loopback, Steps.class, arguments)
        .succeeded()
        .lines()
        .filter(line -> line.startsWith("> "))
        .map(line -> line.substring(2))
        .toList();
  }

  static final class Steps {
    public static void main(String[] steps) {
      for (String step : steps) {
        System.out.println("> " + (step.equals(CONNECT) ? connect() : load(step)));
      }
    }

    private static String load(String path) {
      NcclLibrary library = NcclLibrary.load(path.equals(SYSTEM) ? null : Path.of(path));
      return library
          .problem()
          .orElse(library.name() + " " + NcclLibrary.versionText(library.version()));
    }

    private static String connect() {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment id = ncclUniqueId.allocate(arena);
        MemorySegment config = NcclLibrary.nonblockingConfig(arena);
        return NcclLibrary.describe(
            Nccl.ncclCommInitRankConfig(arena.allocate(ADDRESS), 1, id, 0, config));
      }
    }
  }
}
