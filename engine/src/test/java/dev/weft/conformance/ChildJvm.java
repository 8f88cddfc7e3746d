package dev.weft.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A JVM on the tests' class path. It has no optimizing compiler unless a flag brings it back. */
final class ChildJvm implements AutoCloseable {
  private final Path log = Files.createTempFile("weft-conformance", ".log");
  private final Process process;

  ChildJvm(List<String> flags, Map<String, String> variables, Class<?> main, String... args)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "--enable-native-access=ALL-UNNAMED"));
    command.addAll(flags);
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(args));
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().keySet().removeIf(name -> name.startsWith("WEFT_"));
    builder.environment().putAll(variables);
    process = builder.start();
  }

  static String run(List<String> flags, Class<?> main, String... args)
      throws IOException, InterruptedException {
    try (ChildJvm child = new ChildJvm(flags, Map.of(), main, args)) {
      return child.output();
    }
  }

  /** Waits for a successful end. */
  String output() throws IOException, InterruptedException {
    int status = process.waitFor();
    String output = new String(Files.readAllBytes(log), UTF_8);
    assertThat(status).as(output).isZero();
    return output;
  }

  @Override
  public void close() throws IOException {
    process.destroyForcibly();
    Files.delete(log);
  }
}
