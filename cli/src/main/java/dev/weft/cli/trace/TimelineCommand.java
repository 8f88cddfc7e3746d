package dev.weft.cli.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.cli.analysis.Timeline;
import dev.weft.cli.console.InputFiles;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.io.AtomicFiles;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weft trace timeline}. */
@Command(
    name = "timeline",
    description = "Write a trace that Perfetto opens, with one track per rank.")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class TimelineCommand implements Callable<Integer> {
  @Spec CommandSpec spec;
  @Mixin DumpSource source;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FILE",
      description = "Where to write the JSON (default: standard output).")
  @Nullable Path output;

  @Override
  public Integer call() throws IOException {
    DumpSet set = source.readAndWarn(spec.commandLine().getErr());
    if (output == null) {
      Timeline.write(set, spec.commandLine().getOut());
    } else {
      InputFiles.protect(set.files(), output);
      AtomicFiles.save(output, out -> Timeline.write(set, new OutputStreamWriter(out, UTF_8)));
    }
    return 0;
  }
}
