package dev.weft.internal.text;

import java.util.HexFormat;

/** Makes text from a file or an argument safe for a terminal and for XML. */
public final class Printable {
  private Printable() {}

  /** The text on one line, with control and formatting characters spelled as escapes. */
  public static String of(String text) {
    StringBuilder safe = new StringBuilder();
    text.codePoints()
        .forEach(
            point -> {
              if (isPrintable(point)) {
                safe.appendCodePoint(point);
              } else {
                for (char unit : Character.toChars(point)) {
                  safe.append("\\u").append(HexFormat.of().toHexDigits(unit));
                }
              }
            });
    return safe.toString();
  }

  static boolean isPrintable(int point) {
    return switch (Character.getType(point)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.SURROGATE,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          false;
      default -> point != 0xfffe && point != 0xffff;
    };
  }
}
