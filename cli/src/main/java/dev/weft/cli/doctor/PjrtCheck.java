package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.probe.HostFacts;
import java.nio.file.Path;

/** The PJRT plugin that discovery would use. It is not started, which could seize a TPU. */
final class PjrtCheck {
  private static final String NAME = "pjrt";
  private static final String VARIABLE = "TPU_LIBRARY_PATH";
  private static final String REMEDY =
      "to discover TPUs, set " + VARIABLE + " to libtpu.so, from the Python package libtpu";

  private PjrtCheck() {}

  static CheckResult run(Machine machine) {
    String plugin = machine.settings().tpuLibrary();
    if (plugin == null) {
      return CheckResult.lacking(NAME, Status.ABSENT, "no plugin is named", REMEDY);
    }
    try {
      HostFacts.loadPjrtPlugin(Path.of(plugin));
      return CheckResult.ok(NAME, plugin + " loads; weft topology lists its devices");
    } catch (IllegalArgumentException | IllegalCallerException e) {
      return CheckResult.lacking(NAME, Status.WARNING, VARIABLE + ": " + e.getMessage(), REMEDY);
    }
  }
}
