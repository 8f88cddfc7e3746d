package dev.weft.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Compiles C test doubles against the vendors' headers, and runs JVMs that load them. Whatever is
 * missing skips the test, or fails it if {@code WEFT_REQUIRE_NATIVE_TESTS=1}.
 */
public final class NativeTools {
  private static final long HANG_SECONDS = 280;

  /** How a child process ended; its output holds stdout and stderr. */
  public record Result(int status, String output) {
    /** Returns the output, after asserting that the process succeeded. */
    public String succeeded() {
      assertThat(status).as("exit status of a process that printed:%n%s", output).isZero();
      return output;
    }
  }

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

  /** The directory of cuda.h, nvml.h and pjrt_c_api.h. */
  public static Path headers() {
    return fetched("include");
  }

  /** The directory of NVIDIA's stub libcuda.so.1 and libnvidia-ml.so.1. */
  public static Path stubs() {
    return fetched("stubs");
  }

  /**
   * Compiles a C resource that lies beside {@code owner} into a shared library. Name the library as
   * the real one and give its directory to {@link #runJava}.
   */
  public static Path compileLibrary(Class<?> owner, String resource, Path library, String... flags)
      throws IOException, InterruptedException {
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
  public static Path compile(Path source, Path output, List<String> flags)
      throws IOException, InterruptedException {
    require(onPath("gcc"), "gcc is not on the PATH");
    List<String> command = new ArrayList<>(List.of("gcc", "-Wall", "-Werror", "-O1", "-pthread"));
    command.addAll(List.of(source.toString(), "-o", output.toString()));
    command.addAll(flags);
    run(command, Map.of()).succeeded();
    return output;
  }

  /**
   * Runs a class in a new JVM that looks for libraries in {@code libraries} first. Bindings stay
   * bound for a JVM's life, so a double must never be loaded into the JVM that runs the tests.
   */
  public static Result runJava(
      Path libraries, Map<String, String> environment, Class<?> main, String... arguments)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.addAll(List.of("env", "LD_LIBRARY_PATH=" + libraries));
    command.addAll(javaCommand(main, arguments));
    return run(command, environment);
  }

  /** The command line that runs a class on this JVM's class path. */
  public static List<String> javaCommand(Class<?> main, String... arguments) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(arguments));
    return command;
  }

  /** Runs a command to its end, with variables added to the environment. */
  public static Result run(List<String> command, Map<String, String> environment)
      throws IOException, InterruptedException {
    Path log = Files.createTempFile("weft-native", ".log");
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(environment);
    Process process = builder.redirectOutput(log.toFile()).start();
    try {
      if (!process.waitFor(HANG_SECONDS, TimeUnit.SECONDS)) {
        fail("a child process hung after printing:\n" + Files.readString(log));
      }
      return new Result(process.exitValue(), Files.readString(log));
    } finally {
      process.destroyForcibly();
      Files.delete(log);
    }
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
