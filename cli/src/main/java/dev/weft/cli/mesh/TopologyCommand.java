package dev.weft.cli.mesh;

import dev.weft.cli.console.Warnings;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code weft topology}. */
@Command(
    name = "topology",
    description = "Print or save a device list as JSON.",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    footer = {
      "  weft topology -o here.json",
      "  weft topology v5e:16x16 --slices 2",
      "  weft topology v4:4x4x8 --plugin libtpu.so"
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class TopologyCommand implements Callable<Integer> {
  @Spec CommandSpec spec;
  @Mixin TopologySource source;
  @Mixin Output output;

  @Parameters(arity = "0..1", paramLabel = "FILE|NAME", description = "The same as --topology.")
  @Nullable String topology;

  @Option(names = "--json", description = "Print JSON, which is the only form.")
  boolean json;

  @Override
  public Integer call() throws IOException {
    Warnings.ofVariables(spec.commandLine().getErr());
    if (topology != null) {
      if (source.topology != null) {
        throw new IllegalArgumentException(
            "both " + topology + " and " + source.topology + " are given; choose one topology");
      }
      source.topology = topology;
    }
    output.refuseToOverwrite(source.files());
    output.write(source.load().toJson(), spec);
    return 0;
  }
}
