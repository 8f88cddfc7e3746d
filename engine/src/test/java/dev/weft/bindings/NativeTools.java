package dev.weft.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import dev.weft.testsupport.ChildProcess.Outcome;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Compiles C test doubles against the vendors' headers, and runs JVMs that load them. Whatever is
 * missing skips the test, or fails it if {@code WEFT_REQUIRE_NATIVE_TESTS=1}.
 */
public final class NativeTools {
  private NativeTools() {}

  /** Skips or fails the running test unless a prerequisite is present. */
  public static void require(boolean present, String otherwise) {
    if (present) {
      return;
    }
    if ("1".equals(System.getenv("WEFT_REQUIRE_NATIVE_TESTS"))) {
      fail("WEFT_REQUIRE_NATIVE_TESTS=1, but " + otherwise);
    }
    abort(otherwise);
  }

  public static void requireGcc() {
    require(onPath("gcc"), "gcc is not on the PATH");
  }

  /** The directory of cuda.h, nccl.h, nvml.h and pjrt_c_api.h. */
  public static Path headers() {
    return fetched("include");
  }

  /** The directory of NVIDIA's stub libcuda.so.1 and libnvidia-ml.so.1. */
  public static Path stubs() {
    return fetched("stubs");
  }

  /** The directory of NVIDIA's own libnccl.so.2. */
  public static Path nccl() {
    return fetched("nccl");
  }

  /** The directory of ptxas and NVRTC. */
  public static Path gpuCompiler() {
    return fetched("compiler");
  }

  /**
   * Compiles a C resource that lies beside {@code owner} into a shared library. Name the library as
   * the real one and give its directory to {@link #runJava}.
   */
  public static Path compileLibrary(Class<?> owner, String resource, Path library, String... flags)
      throws IOException {
    Path source = library.resolveSibling(Path.of(resource).getFileName().toString());
    try (InputStream in = owner.getResourceAsStream(resource)) {
      assertThat(in).as("resource %s of %s", resource, owner).isNotNull();
      Files.write(source, in.readAllBytes());
    }
    List<String> arguments = new ArrayList<>(List.of("-shared", "-fPIC", "-I" + headers()));
    arguments.addAll(List.of(flags));
    return compile(source, library, arguments);
  }

  /** Compiles one C file with gcc, warnings being errors. */
  public static Path compile(Path source, Path output, List<String> flags) {
    requireGcc();
    List<String> command = new ArrayList<>(List.of("gcc", "-Wall", "-Werror", "-O1", "-pthread"));
    command.addAll(List.of(source.toString(), "-o", output.toString()));
    command.addAll(flags);
    ChildProcess.run(new ProcessBuilder(command)).succeeded();
    return output;
  }

  /**
   * Runs a class in a new JVM that looks for libraries in {@code libraries} first. Bindings stay
   * bound for a JVM's life, so a double must never be loaded into the JVM that runs the tests.
   */
  public static Outcome runJava(
      Path libraries, Map<String, String> environment, Class<?> main, String... arguments) {
    return ChildJvm.of(main, arguments)
        .variables(Map.of("LD_LIBRARY_PATH", libraries.toString()))
        .variables(environment)
        .run();
  }

  private static Path fetched(String part) {
    String cache = System.getenv().getOrDefault("XDG_CACHE_HOME", "");
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    Path directory =
        (cache.isEmpty() ? Path.of(home, ".cache") : Path.of(cache)).resolve("weft/native/" + part);
    require(Files.isDirectory(directory), directory + " is missing: run scripts/fetch-headers");
    return directory;
  }

  private static boolean onPath(String program) {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .anyMatch(directory -> Files.isExecutable(Path.of(directory, program)));
  }
}
