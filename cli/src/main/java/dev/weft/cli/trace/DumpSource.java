package dev.weft.cli.trace;

import dev.weft.cli.console.Errors;
import dev.weft.cli.console.Warnings;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.TraceFolder;
import java.io.PrintWriter;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments that say which dumps to read. */
final class DumpSource {
  static final String FOLDER_HELP =
      "The folder of dumps (default: WEFT_TRACE_DIR, or where ranks write without it).";

  @Parameters(
      index = "0",
      arity = "0..1",
      paramLabel = "DIR",
      description = {FOLDER_HELP, "A tar or zip file of dumps will do too."})
  @Nullable Path folder;

  @Option(
      names = "--job",
      paramLabel = "ID",
      description = "Which job, if DIR holds several: Weft's id or PyTorch's file name prefix.")
  @Nullable String job;

  DumpSet read(PrintWriter err) {
    Warnings.ofVariables(err);
    return DumpSet.read(folder == null ? TraceFolder.ofEnvironment().path() : folder, job);
  }

  /** Reads for a command whose own output has no place for notes. */
  DumpSet readAndWarn(PrintWriter err) {
    DumpSet set = read(err);
    set.notes().forEach(note -> Errors.say(err, "weft trace", note));
    return set;
  }
}
