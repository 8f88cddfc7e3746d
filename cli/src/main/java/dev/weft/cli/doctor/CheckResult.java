package dev.weft.cli.doctor;

import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of one check.
 *
 * @param name what was checked; a stable key
 * @param status how it stands
 * @param summary one line on what was found
 * @param details further lines, such as one per device
 * @param remedy what to do, unless all is well
 */
record CheckResult(
    String name, Status status, String summary, List<String> details, @Nullable String remedy) {
  /** Only {@link #FAILED} is a fault. */
  enum Status {
    OK,
    /** Optional hardware or software is not there. */
    ABSENT,
    /** Weft works, but more slowly or with less than this machine could give. */
    WARNING,
    /** A job with these settings would fail. */
    FAILED;

    String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static CheckResult ok(String name, String summary) {
    return new CheckResult(name, Status.OK, summary, List.of(), null);
  }

  static CheckResult lacking(String name, Status status, String summary, String remedy) {
    return new CheckResult(name, status, summary, List.of(), remedy);
  }

  static CheckResult fromTexts(Iterator<String> in) {
    String name = in.next();
    Status status = Status.valueOf(in.next());
    String summary = in.next();
    List<String> details = in.next().lines().toList();
    String remedy = in.next();
    return new CheckResult(name, status, summary, details, remedy.isEmpty() ? null : remedy);
  }

  /** The form in which a result travels to other ranks. */
  Stream<String> toTexts() {
    String lines = String.join("\n", details);
    return Stream.of(name, status.name(), summary, lines, Objects.requireNonNullElse(remedy, ""));
  }

  CheckResult with(List<String> lines) {
    return new CheckResult(name, status, summary, List.copyOf(lines), remedy);
  }
}
