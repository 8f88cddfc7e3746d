package dev.weft.internal.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;

/** Quotes one argument of a command that is printed for the user to paste into a shell. */
public final class ShellWord {
  private ShellWord() {}

  /** A path, spelt so that the command does not take it for an option. */
  public static String of(Path path) {
    String text = path.toString();
    return of(text.startsWith("-") ? "./" + text : text);
  }

  /** Any text. The result is printable, and on one line. */
  public static String of(String text) {
    if (text.matches("[\\w./:+@-][\\w./:+=@-]*")) {
      return text;
    }
    if (text.codePoints().allMatch(Printable::isPrintable)) {
      return "'" + text.replace("'", "'\\''") + "'";
    }
    // Only $'...' can spell a control character without holding it.
    StringBuilder word = new StringBuilder("$'");
    for (int point : text.codePoints().toArray()) {
      if (Printable.isPrintable(point) && point != '\'' && point != '\\') {
        word.appendCodePoint(point);
      } else {
        for (byte part : Character.toString(point).getBytes(UTF_8)) {
          word.append("\\%03o".formatted(part & 0xff));
        }
      }
    }
    return word.append('\'').toString();
  }
}
