package dev.weft.bundle;

import dev.weft.bundle.StepResult.Status;
import java.util.List;

/** Judges the output of commands that succeeded. None passes without saying what it has done. */
final class StepVerdicts {
  private StepVerdicts() {}

  /** For a line PASS, FAIL or SKIP about each case, and DONE at the end. */
  static StepResult cases(List<String> lines) {
    List<String> failed = after("FAIL ", lines);
    List<String> skipped = after("SKIP ", lines);
    int passed = after("PASS ", lines).size();
    if (!failed.isEmpty()) {
      return StepResult.of(Status.FAILED, failed.getFirst());
    }
    if (!lines.contains("DONE") || passed + skipped.size() == 0) {
      return StepResult.of(Status.FAILED, "it ended before it had run its cases");
    }
    if (!skipped.isEmpty()) {
      return StepResult.of(Status.UNTESTED, "the test skipped " + skipped.getFirst());
    }
    int leftOut = after("LEFT OUT ", lines).size();
    return StepResult.of(
        Status.PASSED,
        (passed == 1 ? "" : passed + " cases")
            + (leftOut == 0 ? "" : leftOut + " scenarios were left out, as they need more GPUs"));
  }

  /** Each rank of the conformance suite says {@code rank R of N conforms}. */
  static StepResult conformance(List<String> lines) {
    long ranks = lines.stream().filter(line -> line.endsWith(" conforms")).count();
    return lines.stream().anyMatch(line -> line.endsWith("rank 0 of " + ranks + " conforms"))
        ? StepResult.of(Status.PASSED, ranks + " ranks")
        : StepResult.of(Status.FAILED, "not every rank said that it conforms");
  }

  static StepResult comparison(List<String> lines) {
    List<String> skipped = after("  skipped: ", lines);
    if (!skipped.isEmpty()) {
      return StepResult.of(Status.UNTESTED, skipped.getFirst());
    }
    long missed = lines.stream().filter(line -> line.endsWith(" NOT MET")).count();
    return lines.contains("Targets")
        ? StepResult.of(Status.PASSED, missed == 0 ? "" : "speed thresholds not met: " + missed)
        : StepResult.of(Status.FAILED, "it printed no table");
  }

  /** For a command whose exit status says it all. */
  static StepResult printed(List<String> lines) {
    return lines.isEmpty()
        ? StepResult.of(Status.FAILED, "it printed nothing")
        : StepResult.of(Status.PASSED, "");
  }

  static List<String> after(String prefix, List<String> lines) {
    return lines.stream()
        .filter(line -> line.startsWith(prefix))
        .map(line -> line.substring(prefix.length()))
        .toList();
  }
}
