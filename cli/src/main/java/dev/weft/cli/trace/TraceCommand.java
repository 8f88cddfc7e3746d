package dev.weft.cli.trace;

import picocli.CommandLine.Command;

/** {@code weft trace}: the flight recorder's commands. */
@Command(
    name = "trace",
    description = "Find the rank at fault in flight recorder dumps, Weft's or PyTorch's.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {
      AnalyzeCommand.class,
      TimelineCommand.class,
      ExportCommand.class,
      DumpCommand.class
    })
public final class TraceCommand {}
