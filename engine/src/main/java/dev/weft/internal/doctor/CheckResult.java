package dev.weft.internal.doctor;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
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
public record CheckResult(
    String name, Status status, String summary, List<String> details, @Nullable String remedy) {
  /** Only {@link #FAILED} is a fault. */
  public enum Status {
    OK,
    /** Optional hardware or software is not there. */
    ABSENT,
    /** Weft works, but more slowly or with less than this machine could give. */
    WARNING,
    /** A job with these settings would fail. */
    FAILED;

    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  static CheckResult ok(String name, String summary) {
    return new CheckResult(name, Status.OK, summary, List.of(), null);
  }

  static CheckResult lacking(String name, Status status, String summary, String remedy) {
    return new CheckResult(name, status, summary, List.of(), remedy);
  }

  static CheckResult decode(MessageDecoder in) {
    String name = in.getText();
    Status status = in.getChoice(Status.values());
    String summary = in.getText();
    List<String> details = in.getText().lines().toList();
    String remedy = in.getText();
    return new CheckResult(name, status, summary, details, remedy.isEmpty() ? null : remedy);
  }

  void encode(MessageEncoder out) {
    out.putText(name).putByte(status.ordinal()).putText(summary);
    out.putText(String.join("\n", details)).putText(Objects.requireNonNullElse(remedy, ""));
  }

  CheckResult with(List<String> lines) {
    return new CheckResult(name, status, summary, List.copyOf(lines), remedy);
  }
}
