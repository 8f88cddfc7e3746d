package dev.weft.cli.mesh;

import dev.weft.cli.console.InputFiles;
import dev.weft.internal.io.AtomicFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** Writes a command's result to stdout, or to the file that {@code -o} names. */
final class Output {
  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Save to a file instead of printing.")
  @Nullable Path file;

  boolean endsWith(String suffix) {
    return file != null && file.toString().toLowerCase(Locale.ROOT).endsWith(suffix);
  }

  void refuseToOverwrite(List<Path> inputs) throws IOException {
    if (file != null) {
      InputFiles.protect(inputs, file);
    }
  }

  void write(String text, CommandSpec command) throws IOException {
    if (file == null) {
      command.commandLine().getOut().print(text);
    } else {
      AtomicFiles.save(file, text);
    }
  }
}
