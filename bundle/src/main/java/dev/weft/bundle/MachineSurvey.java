package dev.weft.bundle;

import dev.weft.bundle.StepResult.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The steps that come before the plan, and find out which libraries and peers there are. */
final class MachineSurvey {
  /** Finds a package's folder without running any of its code. */
  private static final String FIND_PACKAGE =
      "import importlib.util as u, sys; print(*u.find_spec(sys.argv[1]).submodule_search_locations,"
          + " sep='\\n')";

  private final BundleFiles files;
  private final StepEnvironment environment;
  private final StepRunner runner;
  private final CheckReport report;

  MachineSurvey(
      BundleFiles files, StepEnvironment environment, StepRunner runner, CheckReport report) {
    this.files = files;
    this.environment = environment;
    this.runner = runner;
    this.report = report;
  }

  /** Adds the libraries that it finds to the environment, and its steps to the report. */
  CheckPlan plan(Hardware hardware) throws IOException, InterruptedException {
    if (hardware.tpuChips() > 0) {
      borrowFromPython("TPU_LIBRARY_PATH", "libtpu", "libtpu.so");
    }
    DoctorFindings doctor = doctor();
    if (doctor.gpus() > 0
        && !doctor.get("nccl").isOk()
        && borrowFromPython("WEFT_NCCL_LIBRARY", "nvidia.nccl", "lib/libnccl.so.2")) {
      doctor = doctor();
    }
    Step step = step("peers", "the libraries to compare with", files.compare(), "--found");
    StepResult peers = runner.run(step);
    if (peers.status() == Status.PASSED) {
      List<String> names =
          StepVerdicts.after("found ", peers.output()).stream()
              .map(line -> line.substring(0, line.indexOf(':')))
              .toList();
      String note = names.isEmpty() ? "none, so Weft is timed alone" : String.join(", ", names);
      peers = new StepResult(Status.PASSED, note, peers.seconds(), peers.output());
    }
    report.put(step, peers);
    return new CheckPlan(
        files, hardware, doctor, environment, StepVerdicts.after("missing ", peers.output()));
  }

  private DoctorFindings doctor() throws IOException, InterruptedException {
    Step step = step("doctor", "what this machine offers Weft", files.weft(), "doctor", "--json");
    StepResult result = runner.run(step);
    DoctorFindings findings = new DoctorFindings(result.output());
    Status status = result.status();
    String note = findings.failures().stream().findFirst().orElse(result.note());
    if (status == Status.PASSED && findings.isEmpty()) {
      status = Status.FAILED;
      note = "its answer cannot be read";
    }
    report.put(step, new StepResult(status, note, result.seconds(), findings.lines()));
    return findings;
  }

  /** Sets a variable that the user has not set to a file of a Python package, if there is one. */
  private boolean borrowFromPython(String variable, String name, String file)
      throws IOException, InterruptedException {
    if (!environment.get(variable).isEmpty()) {
      return false;
    }
    String named = environment.get("GLOO_PYTHON");
    String python = named.isEmpty() ? "python3" : named;
    StepResult folders = runner.run(step(name, "", python, "-c", FIND_PACKAGE, name));
    if (folders.status() == Status.PASSED) {
      for (String folder : folders.output()) {
        if (Files.isRegularFile(Path.of(folder, file))) {
          environment.set(variable, Path.of(folder, file).toString());
          return true;
        }
      }
    }
    return false;
  }

  private Step step(String name, String title, String... command) {
    return new Step(
        name, title, true, List.of(command), environment.onThisHost(), StepVerdicts::printed, null);
  }
}
