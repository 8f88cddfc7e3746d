package dev.weft.cli.dump;

import org.jspecify.annotations.Nullable;

/**
 * Remembers what some of an entry's fields were decoded to. A program makes the same few calls over
 * and over, and comparing their fields is much quicker than decoding them again.
 */
final class DecodedValues<T> {
  private static final int SLOT_BITS = 11;

  /** Lists of lists are compared by content, and whatever else they hold by identity. */
  private static final int LEVELS = 2;

  private final TypedFields values;
  private final ValueTable table;
  private final int[] chosen;
  private final int[] keys;
  private final @Nullable Object[] results = new Object[1 << SLOT_BITS];
  private int slot;

  /** {@code chosen} are the indexes of all the fields on which a result depends. */
  DecodedValues(TypedFields values, int... chosen) {
    this.values = values;
    this.table = values.table;
    this.chosen = chosen;
    this.keys = new int[results.length * chosen.length];
  }

  /** The result for these fields; if it is null, the caller decodes them and calls {@link #put}. */
  @SuppressWarnings("unchecked")
  @Nullable T get(int[] fields) throws BadDumpException {
    if (!isIdentical(fields)) {
      int hash = 0;
      for (int field : chosen) {
        hash = 31 * hash + hash(fields[field], LEVELS);
      }
      slot = (hash * 0x9e3779b9) >>> (Integer.SIZE - SLOT_BITS);
      int key = slot * chosen.length;
      for (int field : chosen) {
        if (keys[key] != fields[field] && !same(keys[key], fields[field], LEVELS)) {
          return null;
        }
        key++;
      }
    }
    return (T) results[slot];
  }

  T put(int[] fields, T result) {
    int key = slot * chosen.length;
    for (int field : chosen) {
      keys[key++] = fields[field];
    }
    results[slot] = result;
    return result;
  }

  /** Whether the fields are the very values that the latest result was made from. */
  private boolean isIdentical(int[] fields) {
    int key = slot * chosen.length;
    for (int field : chosen) {
      if (keys[key++] != fields[field]) {
        return false;
      }
    }
    return true;
  }

  private int hash(int value, int levels) throws BadDumpException {
    int kind = ValueTable.kind(value);
    if (kind == ValueTable.TEXT) {
      String text = table.text(value);
      values.charge(text.length() >> 6);
      return text.hashCode();
    }
    if (kind != ValueTable.LIST || levels == 0) {
      return kind == ValueTable.LONG ? (int) table.bits(value) : value;
    }
    int start = table.start(value);
    int size = table.size(value);
    values.charge(size);
    int hash = 1;
    for (int i = 0; i < size; i++) {
      hash = 31 * hash + hash(table.item(start + i), levels - 1);
    }
    return hash;
  }

  private boolean same(int one, int other, int levels) {
    int kind = ValueTable.kind(one);
    if (kind != ValueTable.kind(other)) {
      return false;
    }
    if (kind == ValueTable.TEXT) {
      return table.text(one).equals(table.text(other));
    }
    if (kind != ValueTable.LIST || levels == 0 || table.size(one) != table.size(other)) {
      return kind == ValueTable.LONG && table.bits(one) == table.bits(other);
    }
    for (int i = table.size(one) - 1; i >= 0; i--) {
      int first = table.item(table.start(one) + i);
      int second = table.item(table.start(other) + i);
      if (first != second && !same(first, second, levels - 1)) {
        return false;
      }
    }
    return true;
  }
}
