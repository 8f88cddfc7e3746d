package dev.weft.cli.dump;

import org.jspecify.annotations.Nullable;

/** A view of a list, or of a dictionary's alternating keys and values, in a {@link ValueTable}. */
final class ValueNode {
  static final ValueNode EMPTY_DICTIONARY = new ValueNode(new ValueTable(), true, 0, 0);

  final boolean isDictionary;
  private final ValueTable table;
  private final int start;
  private final int size;

  ValueNode(ValueTable table, boolean isDictionary, int start, int size) {
    this.table = table;
    this.isDictionary = isDictionary;
    this.start = start;
    this.size = size;
  }

  int size() {
    return size;
  }

  /** An item as the table names it. */
  int value(int index) {
    return table.item(start + index);
  }

  @Nullable Object get(int index) {
    return table.object(value(index));
  }

  /** The value of a dictionary's key, or null. */
  @Nullable Object find(String key) {
    for (int i = size - 2; i >= 0; i -= 2) {
      if (key.equals(get(i))) {
        return get(i + 1);
      }
    }
    return null;
  }
}
