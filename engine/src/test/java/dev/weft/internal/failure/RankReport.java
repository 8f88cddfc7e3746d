package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.failure.Trial.Breach;
import dev.weft.internal.failure.Trial.Violation;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.PrintWriter;
import java.io.Serializable;
import java.io.StringWriter;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;

/**
 * What a {@link RankProgram} went through.
 *
 * @param firstErrorTime by {@link System#nanoTime}, which the processes of a Linux host share
 * @param successors the members of the group from each {@code shrink()}
 * @param finished whether it did all its work in the last of them
 */
record RankReport(
    int rank,
    List<Thrown> errors,
    long firstErrorTime,
    List<List<Integer>> successors,
    boolean finished)
    implements Serializable {

  /** An error, with null for culprits if it is no {@link WeftException}. */
  record Thrown(String place, Class<?> type, List<Integer> culprits, String message, String trace)
      implements Serializable {
    static Thrown of(String place, Throwable error) {
      StringWriter trace = new StringWriter();
      error.printStackTrace(new PrintWriter(trace));
      List<Integer> culprits = error instanceof WeftException weft ? weft.culprits() : null;
      return new Thrown(place, error.getClass(), culprits, "" + error.getMessage(), "" + trace);
    }

    boolean isIn(RankProgram.Place where) {
      return place.equals(where.name());
    }

    @Override
    public String toString() {
      return "  in " + place + ", culprits " + culprits + ": " + trace;
    }
  }

  /** Checks what holds after any fault: right results, and one group from each shrink. */
  static void checkSafety(List<RankReport> reports) {
    for (RankReport one : reports) {
      if (one.errors.stream().anyMatch(error -> error.type == Violation.class)) {
        throw violation(Breach.WRONG_RESULT, "on rank " + one.rank, reports);
      }
      for (RankReport other : reports) {
        int both = Math.min(one.successors.size(), other.successors.size());
        if (!one.successors.subList(0, both).equals(other.successors.subList(0, both))) {
          throw violation(
              Breach.SECOND_GROUP, one.successors + " and " + other.successors, reports);
        }
      }
    }
  }

  static Violation violation(Breach breach, String what, List<RankReport> reports) {
    return new Violation(
        breach,
        reports.stream().map(String::valueOf).collect(Collectors.joining("", what + "\n", "")));
  }

  static boolean anyFailed(List<RankReport> reports) {
    return reports.stream().anyMatch(report -> !report.errors.isEmpty());
  }

  /** From a fault until the last rank that threw at all had thrown. */
  static long detectionNanos(List<RankReport> reports, long struck) {
    return reports.stream()
        .filter(report -> !report.errors.isEmpty())
        .mapToLong(report -> report.firstErrorTime - struck)
        .reduce(0, Math::max);
  }

  String encode() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(this);
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  static RankReport decode(String line) throws IOException, ClassNotFoundException {
    try (var in =
        new ObjectInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(line)))) {
      return (RankReport) in.readObject();
    }
  }

  @Override
  public String toString() {
    String head = "rank " + rank + " shrank to " + successors + (finished ? ", finished" : "");
    return errors.stream().map(String::valueOf).collect(Collectors.joining("", head + "\n", ""));
  }
}
