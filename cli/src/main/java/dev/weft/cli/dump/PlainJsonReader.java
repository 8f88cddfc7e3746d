package dev.weft.cli.dump;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.io.NumberInput;
import java.util.Arrays;
import java.util.regex.Pattern;

/**
 * Reads JSON as recorders write it, which is ASCII with no escapes, and gives up on anything else,
 * which is left to {@link JsonReader}. An entry of a dump repeats most of the one before it. So
 * each object is compared with the previous one at its depth, and only the members that differ are
 * parsed.
 */
final class PlainJsonReader {
  private static final int MOST_DEPTH = 8;
  private static final int MOST_DIGITS = 19;
  private static final Pattern DECIMAL =
      Pattern.compile("-?(?:0|[1-9][0-9]*+)(?:\\.[0-9]++)?(?:[eE][-+]?[0-9]++)?");

  /** The latest object or array at one depth. */
  private static final class Level {
    /** An array's items, or an object's keys and values. */
    int[] items = new int[64];

    /** Where each key and each value begins, and then where the object ends. */
    int[] starts = new int[items.length + 1];

    int size;

    void makeRoom(int index) throws BadDumpException {
      if (index + 2 > items.length) {
        items = Arrays.copyOf(items, ValueTable.grown(index + 2));
        starts = Arrays.copyOf(starts, items.length + 1);
      }
    }
  }

  private final ValueTable table;
  private final byte[] bytes;
  private final int end;
  private final Level[] objects = new Level[MOST_DEPTH];
  private final Level[] arrays = new Level[MOST_DEPTH];
  private final int[] texts = new int[1_024];
  private final int[] textStarts = new int[texts.length];
  private int position;

  private PlainJsonReader(byte[] bytes, int length, ValueTable table) {
    this.table = table;
    this.bytes = bytes;
    this.end = length;
    for (int depth = 0; depth < MOST_DEPTH; depth++) {
      objects[depth] = new Level();
      arrays[depth] = new Level();
    }
  }

  /**
   * The object in the first {@code length} bytes, or {@link ValueTable#NULL} if it is not plain.
   */
  static int read(byte[] bytes, int length, ValueTable table) {
    PlainJsonReader reader = new PlainJsonReader(bytes, length, table);
    try {
      int value = reader.value(0);
      reader.peek();
      return reader.position == length ? value : ValueTable.NULL;
    } catch (BadDumpException e) {
      return ValueTable.NULL;
    }
  }

  private int value(int depth) throws BadDumpException {
    int first = peek();
    if (first <= '9') {
      return first == '"' ? text() : number();
    }
    if (depth == MOST_DEPTH) {
      throw notPlain();
    }
    return switch (first) {
      case '{' -> object(depth);
      case '[' -> array(depth);
      case 't' -> word("true", ValueTable.TRUE);
      case 'f' -> word("false", ValueTable.FALSE);
      default -> word("null", ValueTable.NULL);
    };
  }

  private int object(int depth) throws BadDumpException {
    position++;
    if (peek() == '}') {
      position++;
      return table.addNode(ValueTable.DICTIONARY);
    }
    Level level = objects[depth];
    int known = level.size;
    int index = 0;
    do {
      boolean isKeyKnown = false;
      if (index < known) {
        int[] starts = level.starts;
        int shift = position - starts[index];
        int same = Arrays.mismatch(bytes, starts[index], starts[known], bytes, position, end);
        int limit = same < 0 ? starts[known] : starts[index] + same;
        // A member ends with its comma or brace, so one that is equal so far is equal in full.
        while (index < known && starts[index + 2] <= limit) {
          starts[index++] += shift;
          starts[index++] += shift;
        }
        position = starts[index] + shift;
        if (index == known) {
          break;
        }
        starts[index] = position;
        if (starts[index + 1] <= limit) {
          position = starts[index + 1] + shift;
          isKeyKnown = true;
        }
      }
      if (!isKeyKnown) {
        key(level, index);
      }
      level.starts[index + 1] = position;
      level.items[index + 1] = value(depth + 1);
      index += 2;
    } while (hasMore('}'));
    level.starts[index] = position;
    level.size = index;
    return table.append(table.addNode(ValueTable.DICTIONARY), level.items, 0, index);
  }

  private void key(Level level, int index) throws BadDumpException {
    level.makeRoom(index);
    level.starts[index] = position;
    if (peek() != '"') {
      throw notPlain();
    }
    level.items[index] = text();
    if (peek() != ':') {
      throw notPlain();
    }
    position++;
  }

  private int array(int depth) throws BadDumpException {
    position++;
    if (peek() == ']') {
      position++;
      return table.addNode(ValueTable.LIST);
    }
    Level level = arrays[depth];
    int size = 0;
    do {
      level.makeRoom(size);
      level.items[size++] = value(depth + 1);
    } while (hasMore(']'));
    return table.append(table.addNode(ValueTable.LIST), level.items, 0, size);
  }

  private boolean hasMore(char closer) throws BadDumpException {
    int next = peek();
    if (next != ',' && next != closer) {
      throw notPlain();
    }
    position++;
    return next == ',';
  }

  /** Equal strings mostly become one value, which is quick to compare. */
  private int text() throws BadDumpException {
    int start = position + 1;
    int at = start;
    int hash = 0;
    while (at < end && bytes[at] != '"') {
      if (bytes[at] < ' ' || bytes[at] == '\\') {
        throw notPlain();
      }
      hash = 31 * hash + bytes[at++];
    }
    if (at == end) {
      throw notPlain();
    }
    position = at + 1;
    int slot = hash & (texts.length - 1);
    // The comparison takes in the closing quotation mark, and so the length.
    int before = textStarts[slot];
    if (before == 0
        || !Arrays.equals(bytes, start, at + 1, bytes, before, before + at + 1 - start)) {
      texts[slot] = table.addText(new String(bytes, start, at - start, ISO_8859_1));
      textStarts[slot] = start;
    }
    return texts[slot];
  }

  private int number() throws BadDumpException {
    int start = position;
    int at = start;
    long value = 0;
    int next = 0;
    while (at < end && (next = bytes[at]) >= '0' && next <= '9') {
      value = 10 * value + (next - '0');
      at++;
    }
    int digits = at - start;
    if (digits == 0 || next == '.' || next == 'e' || next == 'E') {
      return signedOrDecimal();
    }
    if (digits > MOST_DIGITS || value < 0 || (digits > 1 && bytes[start] == '0')) {
      throw notPlain();
    }
    position = at;
    return table.addInteger(value);
  }

  private int signedOrDecimal() throws BadDumpException {
    int start = position;
    while (position < end && "0123456789+-.eE".indexOf(bytes[position]) >= 0) {
      position++;
    }
    String text = new String(bytes, start, position - start, ISO_8859_1);
    if (text.length() > 2 * MOST_DIGITS || !DECIMAL.matcher(text).matches()) {
      throw notPlain();
    }
    if (text.indexOf('.') >= 0 || text.indexOf('e') >= 0 || text.indexOf('E') >= 0) {
      return table.addDouble(NumberInput.parseDouble(text, true));
    }
    if (text.length() > MOST_DIGITS) {
      throw notPlain();
    }
    return table.addInteger(Long.parseLong(text));
  }

  private int word(String word, int value) throws BadDumpException {
    for (int i = 0; i < word.length(); i++) {
      if (position == end || bytes[position++] != word.charAt(i)) {
        throw notPlain();
      }
    }
    return value;
  }

  /** Skips white space, and returns the next byte, or -1 at the end. */
  private int peek() {
    for (; position < end; position++) {
      int next = bytes[position];
      if (next > ' ' || (next != ' ' && next != '\n' && next != '\r' && next != '\t')) {
        return next;
      }
    }
    return -1;
  }

  private static BadDumpException notPlain() {
    return new BadDumpException("it is not plain JSON");
  }
}
