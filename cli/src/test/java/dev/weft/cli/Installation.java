package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.dump.Fixtures;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;

/** The classes under test and the start script, laid out as a release, for tests in Bash. */
record Installation(Path home) {
  /** One of the engine's stored pairs of dumps. */
  static final Path DUMPS = Fixtures.path("format-1/json");

  static Installation in(Path home) throws IOException {
    Path lib = Files.createDirectories(home.resolve("lib"));
    Path script = Files.createDirectories(home.resolve("bin")).resolve("weft");
    assertThat(Files.copy(Path.of("src/dist/bin/weft"), script).toFile().setExecutable(true))
        .isTrue();
    for (String name : List.of("jdk.sh", "launch.sh", "compile-commands.txt")) {
      Files.copy(Path.of("../scripts/lib", name), lib.resolve(name));
    }
    String[] entries = System.getProperty("java.class.path").split(File.pathSeparator, -1);
    for (int i = 0; i < entries.length; i++) {
      Path entry = Path.of(entries[i]);
      Path jar = lib.resolve(i + ".jar");
      if (entry.endsWith("classes")) {
        pack(entry, jar);
      } else if (entries[i].matches(".*/(weft|picocli|jackson)[^/]*\\.jar")) {
        Files.copy(entry, jar);
      }
    }
    return new Installation(home);
  }

  /** Runs a script in a {@link #shell}, from a file, since this JVM's own locale may be ASCII. */
  Cli bash(Path folder, String script) throws IOException {
    Path file = Files.write(Files.createTempFile(home, "test", ".sh"), script.getBytes(UTF_8));
    return Cli.finish(shell(folder).command("bash", file.toString()));
  }

  /**
   * A Bash in a folder, with {@code weft} on the PATH, this installation in {@code $INSTALLED} and
   * two dumps in {@code $DUMPS}.
   */
  ProcessBuilder shell(Path folder) {
    ProcessBuilder builder = new ProcessBuilder("bash").directory(folder.toFile());
    var variables = builder.environment();
    variables.keySet().removeIf(name -> name.matches("LANG|LC_.*|WEFT_.*"));
    variables.put("PATH", home.resolve("bin") + File.pathSeparator + variables.get("PATH"));
    variables.put("JAVA_HOME", System.getProperty("java.home"));
    variables.put("INSTALLED", home.toString());
    variables.put("DUMPS", DUMPS.toString());
    variables.put("WEFT_TRACE_DIR", folder.resolve("traces").toString());
    // With no cache, the script makes no class archives.
    variables.put("XDG_CACHE_HOME", "/dev/null");
    return builder;
  }

  private static void pack(Path classes, Path jar) {
    List<String> arguments = new ArrayList<>(List.of("-c", "-0", "-f", jar.toString()));
    Path manifest = classes.resolve("META-INF/MANIFEST.MF");
    if (Files.exists(manifest)) {
      arguments.addAll(List.of("-m", manifest.toString()));
    }
    for (String part : List.of("dev", "META-INF/services")) {
      if (Files.exists(classes.resolve(part))) {
        arguments.addAll(List.of("-C", classes.toString(), part));
      }
    }
    ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
    assertThat(tool.run(System.out, System.err, arguments.toArray(String[]::new))).isZero();
  }
}
