package dev.weft.testsupport;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Describes a JVM that runs a class of the tests, on the JDK that runs the tests. So that it starts
 * quickly, it has the serial collector and no optimizing compiler unless the test asks for others.
 */
public final class ChildJvm {
  private final Class<?> main;
  private final List<String> arguments;
  private final List<String> flags = new ArrayList<>();
  private final Map<String, String> variables = new HashMap<>();
  private String collector = "Serial";
  private String classPath = System.getProperty("java.class.path");

  private ChildJvm(Class<?> main, List<String> arguments) {
    this.main = main;
    this.arguments = arguments;
  }

  public static ChildJvm of(Class<?> main, String... arguments) {
    return new ChildJvm(main, List.of(arguments));
  }

  /** Adds JVM flags, which win over the defaults. */
  public ChildJvm flags(String... more) {
    flags.addAll(List.of(more));
    return this;
  }

  public ChildJvm withOptimizingCompiler() {
    return flags("-XX:TieredStopAtLevel=4");
  }

  /** Names the garbage collector as its flag does, such as {@code G1}. */
  public ChildJvm collector(String name) {
    collector = name;
    return this;
  }

  public ChildJvm classPath(String path) {
    classPath = path;
    return this;
  }

  /** Adds environment variables. */
  public ChildJvm variables(Map<String, String> more) {
    variables.putAll(more);
    return this;
  }

  /** The command line, without the variables, for a test that passes it to another program. */
  public List<String> command() {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("-XX:+Use" + collector + "GC");
    command.add("-XX:TieredStopAtLevel=1");
    // A JVM that is killed would leave its file of counters behind.
    command.add("-XX:-UsePerfData");
    command.add("--enable-native-access=ALL-UNNAMED");
    command.addAll(flags);
    command.addAll(List.of("-cp", classPath, main.getName()));
    command.addAll(arguments);
    return command;
  }

  /** The process, which inherits none of the developer's own {@code WEFT_} variables. */
  public ProcessBuilder builder() {
    ProcessBuilder builder = new ProcessBuilder(command());
    builder.environment().keySet().removeIf(name -> name.startsWith("WEFT_"));
    builder.environment().putAll(variables);
    return builder;
  }

  /** Starts the JVM, with its stderr merged into its stdout. */
  public ChildProcess start() {
    return ChildProcess.start(builder().redirectErrorStream(true));
  }

  /** Runs the JVM to its end, with its stderr merged into its stdout. */
  public ChildProcess.Outcome run() {
    try (ChildProcess child = start()) {
      return child.await();
    }
  }
}
