package dev.weft.cli.perf;

import picocli.CommandLine;

final class Plans {
  private Plans() {}

  static PerfPlan of(String arguments) {
    return CommandLine.populateCommand(new PerfOptions(), arguments.split(" ", -1)).plan(false);
  }
}
