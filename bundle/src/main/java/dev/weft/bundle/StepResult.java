package dev.weft.bundle;

import java.util.List;

/**
 * How a step ended.
 *
 * @param note the reason, or what a step that passed has covered; it may be empty
 * @param seconds NaN if the step was not started
 */
record StepResult(Status status, String note, double seconds, List<String> output) {
  enum Status {
    PASSED("passed"),
    FAILED("FAILED"),
    /** The step applies to this machine, and has no result. */
    UNTESTED("UNTESTED"),
    /** The step does not apply, or is a measurement for which no time was left. */
    SKIPPED("skipped");

    final String word;

    Status(String word) {
      this.word = word;
    }
  }

  static StepResult of(Status status, String note) {
    return new StepResult(status, note, Double.NaN, List.of());
  }
}
