package dev.weft.testsupport;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Builds the C doubles of NVIDIA's libraries, whose sources lie among the engine's tests. */
public final class GpuDoubles {
  /** What a test says when it skips. */
  public static final String NEEDS = "needs gcc and scripts/fetch-headers";

  private static final Path SOURCES = Path.of("../engine/src/test/resources/dev/weft/cuda");

  private GpuDoubles() {}

  /** Whether a test should try to build them. With {@code WEFT_REQUIRE_NATIVE_TESTS=1} it must. */
  public static boolean canBeBuilt() {
    String[] path = System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1);
    return "1".equals(System.getenv("WEFT_REQUIRE_NATIVE_TESTS"))
        || (Files.exists(headers().resolve("nccl.h"))
            && Arrays.stream(path).anyMatch(folder -> Files.isExecutable(Path.of(folder, "gcc"))));
  }

  /** Puts {@code libcuda.so.1} in a folder for {@code LD_LIBRARY_PATH}, and returns the folder. */
  public static Path buildDriver(Path folder) {
    gcc("-shared", "-fPIC", SOURCES + "/driver_double.c", "-o", folder + "/libcuda.so.1");
    return folder;
  }

  /** The same, and {@code libnccl.so.2} too. */
  public static Path buildDriverAndNccl(Path folder) {
    buildDriver(folder);
    gcc(
        "-shared",
        "-fPIC",
        SOURCES + "/nccl_double.c",
        "-o",
        folder + "/libnccl.so.2",
        "-L" + folder,
        "-l:libcuda.so.1",
        "-lm");
    return folder;
  }

  /** Compiles against NVIDIA's headers, warnings being errors. */
  public static void gcc(String... arguments) {
    List<String> command =
        new ArrayList<>(List.of("gcc", "-Wall", "-Werror", "-O1", "-pthread", "-I" + headers()));
    command.addAll(List.of(arguments));
    ChildProcess.run(new ProcessBuilder(command)).succeeded();
  }

  private static Path headers() {
    String cache = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    return (cache.isEmpty() ? Path.of(home, ".cache") : Path.of(cache))
        .resolve("weft/native/include");
  }
}
