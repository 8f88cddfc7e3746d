package dev.weft.internal.os;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** Reads the text files of {@code /proc} and {@code /sys}. What cannot be read is empty. */
final class KernelFiles {
  private KernelFiles() {}

  static String text(String path) {
    // Unlike a channel, a stream still reads in an interrupted thread.
    try (InputStream in = new FileInputStream(path)) {
      return new String(in.readNBytes(1 << 24), StandardCharsets.ISO_8859_1);
    } catch (IOException e) {
      return "";
    }
  }

  /** The rest of the line that starts with {@code label}. */
  static String field(String text, String label) {
    String lines = "\n" + text + "\n";
    int start = lines.indexOf("\n" + label);
    return start < 0
        ? ""
        : lines.substring(start + 1 + label.length(), lines.indexOf('\n', start + 1)).strip();
  }

  static long number(String text, long fallback) {
    try {
      return Long.parseLong(text.strip());
    } catch (NumberFormatException e) {
      return fallback;
    }
  }
}
