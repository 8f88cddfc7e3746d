package dev.weft.internal.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads single variables as numbers, flags or times. A bad value is an error that names it. */
public final class Variables {
  private static final Pattern DURATION =
      Pattern.compile("(\\d{1,12}(?:\\.\\d{1,9})?) *(ms|s|m|h)");
  private static final Duration LONGEST = Duration.ofDays(36_500);

  private final Map<String, String> values;

  public Variables(Map<String, String> values) {
    this.values = values;
  }

  /** A warning for each misspelt name that the launcher has not warned of already. */
  public List<String> warnings() {
    List<String> warned = List.of(values.getOrDefault(KnownVariables.WARNED, "").split(",", -1));
    List<String> warnings = new ArrayList<>();
    for (String name : KnownVariables.unknown(values.keySet())) {
      if (!warned.contains(name)) {
        warnings.add(KnownVariables.warning(name));
      }
    }
    return warnings;
  }

  /** Whether the variable exists at all, even if it is empty. */
  public boolean isPresent(String name) {
    return values.containsKey(name);
  }

  /** The stripped value, or null if it is unset or blank. */
  public @Nullable String text(String name) {
    String value = values.get(name);
    // The JVM puts this character for bytes that it cannot decode. The value may be a secret.
    if (value != null && value.indexOf('\ufffd') >= 0) {
      throw new IllegalArgumentException(
          name
              + " holds bytes that are not text in this JVM's locale; give it a UTF-8 value, and"
              + " start java with LC_ALL=C.UTF-8");
    }
    return value == null || value.isBlank() ? null : value.strip();
  }

  public int integer(String name, int fallback, int least, int most) {
    String text = text(name);
    if (text == null) {
      return fallback;
    }
    String expected = "a whole number from " + least + " to " + most;
    try {
      int value = Integer.parseInt(text);
      if (value < least || value > most) {
        throw invalid(name, expected);
      }
      return value;
    } catch (NumberFormatException e) {
      throw invalid(name, expected);
    }
  }

  public boolean flag(String name, boolean fallback) {
    String text = text(name);
    if (text == null) {
      return fallback;
    }
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "1", "true", "yes", "on" -> true;
      case "0", "false", "no", "off" -> false;
      default -> throw invalid(name, "1 or 0");
    };
  }

  /** One of {@code choices}, in lower case; the first is the default. */
  public String choice(String name, List<String> choices) {
    String text = text(name);
    String value = text == null ? choices.getFirst() : text.toLowerCase(Locale.ROOT);
    if (!choices.contains(value)) {
      throw invalid(name, "one of " + String.join(", ", choices));
    }
    return value;
  }

  public Duration duration(String name, Duration fallback) {
    String text = text(name);
    if (text == null) {
      return fallback;
    }
    Matcher parts = DURATION.matcher(text.toLowerCase(Locale.ROOT));
    long millis = parts.matches() ? millis(new BigDecimal(parts.group(1)), parts.group(2)) : 0;
    if (millis < 1) {
      throw invalid(name, "a positive time with a unit, such as 500ms, 30s, 10m or 2h");
    }
    // Capped so that a deadline in nanoseconds cannot overflow.
    return Duration.ofMillis(Math.min(millis, LONGEST.toMillis()));
  }

  public IllegalArgumentException invalid(String name, String expected) {
    return new SettingText(name, String.valueOf(values.get(name))).invalid(expected);
  }

  /** The value for its user to check, or null if it is unset or blank. */
  @Nullable SettingText unchecked(String name) {
    return text(name) == null ? null : new SettingText(name, String.valueOf(values.get(name)));
  }

  private static long millis(BigDecimal amount, String unit) {
    long scale =
        switch (unit) {
          case "ms" -> 1;
          case "s" -> 1_000;
          case "m" -> 60_000;
          default -> 3_600_000;
        };
    return amount.multiply(BigDecimal.valueOf(scale)).longValue();
  }
}
