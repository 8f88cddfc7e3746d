package dev.weft.internal.config;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The ports that a firewall admits.
 *
 * @param first the lowest
 * @param last the highest, which belongs to the range
 */
public record PortRange(int first, int last) {
  /** The name of the variable, for messages. */
  public static final String VARIABLE = "WEFT_PORTS";

  static @Nullable PortRange read(Variables variables) {
    String text = variables.text(VARIABLE);
    if (text == null) {
      return null;
    }
    Matcher parts = Pattern.compile("(\\d{1,5})(?: *- *(\\d{1,5}))?").matcher(text);
    if (parts.matches()) {
      int first = Integer.parseInt(parts.group(1));
      int last = parts.group(2) == null ? first : Integer.parseInt(parts.group(2));
      if (first >= 1 && first <= last && last <= 65_535) {
        return new PortRange(first, last);
      }
    }
    throw variables.invalid(
        VARIABLE, "the lowest and the highest port, from 1 to 65535, as in 29401-29419");
  }

  public int size() {
    return last - first + 1;
  }

  /** The port so many steps after the first. Counting goes round, so any number will do. */
  public int port(long steps) {
    return first + Math.floorMod(steps, size());
  }

  @Override
  public String toString() {
    return VARIABLE + "=" + first + "-" + last;
  }
}
