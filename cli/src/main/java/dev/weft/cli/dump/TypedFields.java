package dev.weft.cli.dump;

import dev.weft.internal.config.JobSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentMap;
import org.jspecify.annotations.Nullable;

/**
 * Checks the types of one file's values. A pickle can refer to one large value again and again, so
 * the work is charged to a budget that grows with the size of the file.
 */
final class TypedFields {
  private static final int MOST_TEXT = 4_096;

  /** Reads one item of a list. */
  interface ItemReader<T> {
    T read(@Nullable Object item) throws BadDumpException;
  }

  final ValueTable table;
  private final ConcurrentMap<Object, Object> shared;
  private long budget;

  TypedFields(ValueTable table, long fileBytes, ConcurrentMap<Object, Object> shared) {
    this.budget = 1_000_000 + 16 * fileBytes;
    this.table = table;
    this.shared = shared;
  }

  /** One instance for equal values of all files, which keeps a large job small in memory. */
  @SuppressWarnings("unchecked")
  <T> T share(T value) {
    Object known = shared.get(value);
    if (known == null) {
      known = shared.putIfAbsent(value, value);
    }
    return known == null ? value : (T) known;
  }

  /** What a text stands for, which is worked out once for all files. */
  @SuppressWarnings("unchecked")
  <T> T share(String text, ItemReader<T> reader) throws BadDumpException {
    Object known = shared.get(text);
    if (known == null) {
      known = share(reader.read(text));
      shared.put(text, known);
    }
    return (T) known;
  }

  void charge(long work) throws BadDumpException {
    budget -= work;
    if (budget < 0) {
      throw overBudget();
    }
  }

  private static BadDumpException overBudget() {
    return new BadDumpException("it repeats shared values far beyond its own size");
  }

  ValueNode dictionary(@Nullable Object value, String key) throws BadDumpException {
    return node(value, key, true);
  }

  /** A dictionary that may be absent. */
  ValueNode dictionaryOrEmpty(@Nullable Object value, String key) throws BadDumpException {
    return value == null ? ValueNode.EMPTY_DICTIONARY : dictionary(value, key);
  }

  ValueNode node(@Nullable Object value, String key, boolean isDictionary) throws BadDumpException {
    if (!(value instanceof ValueNode node) || node.isDictionary != isDictionary) {
      throw wrong(value, key, isDictionary ? "a dictionary" : "a list");
    }
    charge(node.size() + 1L);
    return node;
  }

  /** A list that may be absent. */
  <T> List<T> list(@Nullable Object value, String key, ItemReader<T> reader)
      throws BadDumpException {
    if (value == null) {
      return List.of();
    }
    ValueNode node = node(value, key, false);
    if (node.size() == 1) {
      return List.of(reader.read(node.get(0)));
    }
    List<T> items = new ArrayList<>(node.size());
    for (int i = 0; i < node.size(); i++) {
      items.add(reader.read(node.get(i)));
    }
    return List.copyOf(items);
  }

  static String text(@Nullable Object value, String key) throws BadDumpException {
    if (!(value instanceof String text)) {
      throw wrong(value, key, "a string");
    }
    return text.length() <= MOST_TEXT ? text : text.substring(0, MOST_TEXT);
  }

  static String textOrEmpty(@Nullable Object value, String key) throws BadDumpException {
    return value == null ? "" : text(value, key);
  }

  /** An integer; PyTorch's JSON spells some as strings, and other tools add a point. */
  static long integer(@Nullable Object value, String key) throws BadDumpException {
    if (value instanceof Long number) {
      return number;
    }
    if (value instanceof Double real && real % 1 == 0 && Math.abs(real) < 0x1p63) {
      return real.longValue();
    }
    try {
      if (value instanceof String text && text.length() <= 20) {
        return Long.parseLong(text);
      }
    } catch (NumberFormatException e) {
      throw wrong(value, key, "an integer");
    }
    throw wrong(value, key, "an integer");
  }

  static long integerOr(@Nullable Object value, String key, long fallback) throws BadDumpException {
    return value == null ? fallback : integer(value, key);
  }

  static int rank(@Nullable Object value, String key) throws BadDumpException {
    long rank = integer(value, key);
    if (rank < 0 || rank > JobSettings.MOST_RANKS) {
      throw wrong(value, key, "a number from 0 to " + JobSettings.MOST_RANKS);
    }
    return (int) rank;
  }

  static boolean flag(@Nullable Object value, String key) throws BadDumpException {
    if (value != null && !(value instanceof Boolean)) {
      throw wrong(value, key, "true or false");
    }
    return value instanceof Boolean flag && flag;
  }

  static BadDumpException wrong(@Nullable Object value, String key, String expected) {
    return new BadDumpException(key + (value == null ? " is missing" : " is not " + expected));
  }
}
