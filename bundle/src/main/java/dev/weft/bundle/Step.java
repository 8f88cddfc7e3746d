package dev.weft.bundle;

import dev.weft.bundle.StepResult.Status;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One command of the check.
 *
 * @param isTest false for a measurement, which may be left out when time is short
 * @param verdict judges the standard output of the command, once that has succeeded
 * @param obstacle the result of a step that cannot be run here
 */
record Step(
    String name,
    String title,
    boolean isTest,
    List<String> command,
    Map<String, String> environment,
    Function<List<String>, StepResult> verdict,
    @Nullable StepResult obstacle) {

  /** The first obstacle that is named stands. */
  Step unless(boolean blocked, Status status, String reason) {
    return blocked && obstacle == null
        ? new Step(
            name, title, isTest, command, environment, verdict, StepResult.of(status, reason))
        : this;
  }

  Step in(Map<String, String> variables) {
    return new Step(name, title, isTest, command, variables, verdict, obstacle);
  }

  /** A word selects the step of that name, and those whose names go on after a hyphen. */
  boolean isSelectedBy(String word) {
    return name.equals(word) || name.startsWith(word + "-");
  }

  /** The result if the step does not get the time that it needs. */
  StepResult withoutTime(String reason) {
    return obstacle != null
        ? obstacle
        : StepResult.of(isTest ? Status.UNTESTED : Status.SKIPPED, reason);
  }
}
