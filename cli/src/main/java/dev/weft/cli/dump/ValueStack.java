package dev.weft.cli.dump;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The stack on which the pickle and JSON readers hold values until these go into a {@link
 * ValueNode}. It limits the number of values and the depth of nesting.
 */
final class ValueStack {
  private final int[] marks = new int[ValueNode.MOST_DEPTH];
  private @Nullable Object[] values = new Object[256];
  private int size;
  private int markCount;
  private int pushed;

  void push(@Nullable Object value) throws BadDumpException {
    if (++pushed > ValueNode.MOST_VALUES) {
      throw new BadDumpException("it holds more than " + ValueNode.MOST_VALUES + " values");
    }
    if (size == values.length) {
      values = Arrays.copyOf(values, 2 * size);
    }
    values[size++] = value;
  }

  @Nullable Object top() throws BadDumpException {
    return values[last(1)];
  }

  void mark() throws BadDumpException {
    if (markCount == marks.length) {
      throw ValueNode.tooDeep();
    }
    marks[markCount++] = size;
  }

  boolean isMarked() {
    return markCount > 0;
  }

  /** Removes the latest mark, and tells where it was. */
  int unmark() throws BadDumpException {
    if (markCount == 0) {
      throw malformed();
    }
    return marks[--markCount];
  }

  /** Where the last {@code count} values begin. */
  int last(int count) throws BadDumpException {
    if (size - count < floor()) {
      throw malformed();
    }
    return size - count;
  }

  /** Replaces the values from {@code start} on by one node that holds them. */
  void collect(int start, boolean isDictionary) throws BadDumpException {
    ValueNode node = new ValueNode(isDictionary);
    node.addAll(values, start, size);
    size = start;
    push(node);
  }

  /** Moves the values from {@code start} on into the node just below them. */
  void append(int start, boolean isDictionary) throws BadDumpException {
    if (start <= floor()
        || !(values[start - 1] instanceof ValueNode node)
        || node.isDictionary != isDictionary) {
      throw malformed();
    }
    node.addAll(values, start, size);
    size = start;
  }

  /** The only value that is left. */
  @Nullable Object result() throws BadDumpException {
    if (size != 1 || markCount != 0) {
      throw malformed();
    }
    return values[0];
  }

  private int floor() {
    return markCount == 0 ? 0 : marks[markCount - 1];
  }

  private static BadDumpException malformed() {
    return new BadDumpException("its values do not fit together");
  }
}
