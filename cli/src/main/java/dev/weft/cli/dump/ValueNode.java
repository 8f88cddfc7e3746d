package dev.weft.cli.dump;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A list or a dictionary that was read from a dump. A dictionary is stored as alternating keys and
 * values. Nothing is hashed or compared, so shared and cyclic values in a pickle cost nothing.
 */
final class ValueNode {
  static final int MOST_DEPTH = 32;
  static final int MOST_VALUES = 16_000_000;
  private static final @Nullable Object[] NONE = new Object[0];

  final boolean isDictionary;
  private @Nullable Object[] items = NONE;
  private int size;
  private int depth = 1;

  ValueNode(boolean isDictionary) {
    this.isDictionary = isDictionary;
  }

  int size() {
    return size;
  }

  @Nullable Object get(int index) {
    return items[index];
  }

  /** The value of a dictionary's key, or null. */
  @Nullable Object find(String key) {
    for (int i = size - 2; i >= 0; i -= 2) {
      if (key.equals(items[i])) {
        return items[i + 1];
      }
    }
    return null;
  }

  void addAll(@Nullable Object[] source, int from, int to) throws BadDumpException {
    int count = to - from;
    if (isDictionary && count % 2 != 0) {
      throw new BadDumpException("a key has no value");
    }
    if (size + count > items.length) {
      items = Arrays.copyOf(items, Math.max(size + count, 2 * size));
    }
    for (int i = from; i < to; i++) {
      if (source[i] instanceof ValueNode child) {
        depth = Math.max(depth, child.depth + 1);
      }
      items[size++] = source[i];
    }
    if (depth > MOST_DEPTH) {
      throw tooDeep();
    }
  }

  static BadDumpException tooDeep() {
    return new BadDumpException("values are nested more than " + MOST_DEPTH + " deep");
  }
}
