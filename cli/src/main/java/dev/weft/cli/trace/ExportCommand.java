package dev.weft.cli.trace;

import dev.weft.cli.dump.DumpSet;
import dev.weft.cli.dump.TorchExport;
import dev.weft.internal.text.ShellWord;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weft trace export}. */
@Command(name = "export", description = "Rewrite Weft's dumps for PyTorch's torchfrtrace.")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class ExportCommand implements Callable<Integer> {
  @Spec CommandSpec spec;
  @Mixin DumpSource source;

  @Option(
      names = {"-o", "--output"},
      required = true,
      paramLabel = "FOLDER",
      description = "A new or empty folder.")
  Path output;

  @Override
  public Integer call() throws IOException {
    DumpSet set = source.readAndWarn(spec.commandLine().getErr());
    TorchExport.write(set, output);
    String flag = set.dumps().size() < set.worldSize() ? " --allow-incomplete-ranks" : "";
    spec.commandLine()
        .getOut()
        .printf(
            "Wrote %s dumps; run: torchfrtrace%s %s%n",
            set.dumps().size(), flag, ShellWord.of(output));
    return 0;
  }
}
