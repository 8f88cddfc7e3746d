package dev.weft.internal.config;

import dev.weft.internal.text.Printable;

/**
 * A value that only the code which uses it can check, such as the name of a network interface.
 *
 * @param variable the name of the variable
 * @param written the value exactly as the user wrote it
 */
public record SettingText(String variable, String written) {
  /** The value without white space at its ends. */
  public String text() {
    return written.strip();
  }

  /** The error for this value; {@code expected} follows the words "set it to". */
  public IllegalArgumentException invalid(String expected) {
    return new IllegalArgumentException(
        variable + " is \"" + Printable.of(written) + "\"; set it to " + expected);
  }
}
