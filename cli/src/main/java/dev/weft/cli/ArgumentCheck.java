package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Refuses the names that the JVM could not decode, which would otherwise go on altered. */
final class ArgumentCheck {
  /** What the JVM puts for such bytes. */
  private static final char REPLACEMENT = '\ufffd';

  private ArgumentCheck() {}

  static void refuseUndecoded(List<String> arguments) {
    for (int i = 0; i < arguments.size(); i++) {
      if (arguments.get(i).indexOf(REPLACEMENT) >= 0 && !wasTypedSo()) {
        throw refusal("argument " + (i + 1) + ", " + arguments.get(i) + ",");
      }
    }
    String folder = System.getProperty("user.dir");
    if (folder.indexOf(REPLACEMENT) >= 0 && !new File(folder).isDirectory()) {
      throw refusal("the working folder, " + folder + ",");
    }
  }

  /** Whether the command line is valid UTF-8, and so really holds the replacement character. */
  private static boolean wasTypedSo() {
    try {
      UTF_8.newDecoder().decode(ByteBuffer.wrap(Files.readAllBytes(Path.of("/proc/self/cmdline"))));
      return encoding().equals(UTF_8.name());
    } catch (IOException e) {
      return false;
    }
  }

  private static IllegalArgumentException refusal(String what) {
    return new IllegalArgumentException(
        what
            + " has bytes that are not "
            + encoding()
            + " text; rename it, or set LC_ALL to an installed locale with its encoding");
  }

  private static String encoding() {
    return System.getProperty("native.encoding");
  }
}
