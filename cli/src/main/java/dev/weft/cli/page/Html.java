package dev.weft.cli.page;

import dev.weft.internal.text.Printable;
import java.util.ArrayDeque;
import java.util.Deque;

/** Builds HTML and inline SVG. All text and all values of attributes are escaped. */
final class Html {
  private final StringBuilder out = new StringBuilder();
  private final Deque<String> open = new ArrayDeque<>();

  /** Opens an element. The attributes are names and values in turn; empty values are left out. */
  Html open(String tag, Object... attributes) {
    out.append('<').append(tag);
    for (int i = 0; i < attributes.length; i += 2) {
      String value = attributes[i + 1].toString();
      if (!value.isEmpty()) {
        out.append(' ').append(attributes[i]).append("=\"").append(escape(value)).append('"');
      }
    }
    out.append('>');
    open.push(tag);
    return this;
  }

  Html close() {
    out.append("</").append(open.pop()).append('>');
    return this;
  }

  Html text(Object text) {
    out.append(escape(text.toString()));
    return this;
  }

  /** An element that holds only text. */
  Html add(String tag, Object text, Object... attributes) {
    return open(tag, attributes).text(text).close();
  }

  /** Opens a part that the reader unfolds. */
  Html openFolded(String summary) {
    return open("details").add("summary", summary);
  }

  @Override
  public String toString() {
    return out.toString();
  }

  private static String escape(String text) {
    return Printable.of(text)
        .replace("&", "&amp;")
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace("\"", "&quot;");
  }
}
