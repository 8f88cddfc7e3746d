package dev.weft.cli.mesh;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** Where a command's result goes. */
final class Output {
  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Save to a file instead of printing.")
  @Nullable Path file;

  boolean endsWith(String suffix) {
    return file != null && file.toString().endsWith(suffix);
  }

  void write(String text, CommandSpec command) throws IOException {
    if (file == null) {
      command.commandLine().getOut().print(text);
    } else {
      Files.writeString(file, text);
    }
  }
}
