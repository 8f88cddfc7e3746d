package dev.weft.cli.dump;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Holds the values of one file in a few arrays, which the next file uses again. A job's dumps have
 * tens of millions of values, and making an object of each took most of the time to read them.
 *
 * <p>A value is named by an {@code int}. One that is not negative is that integer itself. Any other
 * has a kind in its top four bits, and an index below them. A dictionary is stored as alternating
 * keys and values. Nothing is hashed or walked, so shared and cyclic values cost nothing.
 */
final class ValueTable {
  static final int MOST_VALUES = 1 << 24;
  static final int MOST_DEPTH = 32;

  static final int NULL = 0x8000_0000;
  static final int FALSE = NULL + 1;
  static final int TRUE = NULL + 2;

  static final int LONG = 0x9000_0000;
  static final int DOUBLE = 0xa000_0000;
  static final int TEXT = 0xb000_0000;
  static final int LIST = 0xc000_0000;
  static final int DICTIONARY = 0xd000_0000;

  private static final int KIND = 0xf000_0000;
  private static final int INDEX = ~KIND;
  private static final int FIRST_LENGTH = 1_024;

  private long[] numbers = new long[FIRST_LENGTH];
  private String[] texts = new String[FIRST_LENGTH];
  private int[] items = new int[FIRST_LENGTH];
  private int[] starts = new int[FIRST_LENGTH];
  private int[] sizes = new int[FIRST_LENGTH];
  private int[] capacities = new int[FIRST_LENGTH];
  private int numberCount;
  private int textCount;
  private int itemCount;
  private int nodeCount;

  static int kind(int value) {
    return value & KIND;
  }

  /** The length to which an array of values grows so as to hold {@code needed}. */
  static int grown(int needed) throws BadDumpException {
    if (needed > MOST_VALUES) {
      throw new BadDumpException("it holds more than " + MOST_VALUES + " values");
    }
    return Math.min(2 * needed, MOST_VALUES);
  }

  static BadDumpException tooDeep() {
    return new BadDumpException("values are nested more than " + MOST_DEPTH + " deep");
  }

  void clear() {
    numberCount = 0;
    textCount = 0;
    itemCount = 0;
    nodeCount = 0;
  }

  int addInteger(long number) throws BadDumpException {
    return number >>> 31 == 0 ? (int) number : LONG | addBits(number);
  }

  int addDouble(double number) throws BadDumpException {
    return DOUBLE | addBits(Double.doubleToRawLongBits(number));
  }

  int addText(String text) throws BadDumpException {
    if (textCount == texts.length) {
      texts = Arrays.copyOf(texts, grown(textCount + 1));
    }
    texts[textCount] = text;
    return TEXT | textCount++;
  }

  /** Adds an empty {@link #LIST} or {@link #DICTIONARY}. */
  int addNode(int kind) throws BadDumpException {
    if (nodeCount == sizes.length) {
      starts = Arrays.copyOf(starts, grown(nodeCount + 1));
      sizes = Arrays.copyOf(sizes, starts.length);
      capacities = Arrays.copyOf(capacities, starts.length);
    }
    sizes[nodeCount] = 0;
    capacities[nodeCount] = 0;
    return kind | nodeCount++;
  }

  /** Adds some of the values in {@code source} to a list or a dictionary, and returns that. */
  int append(int node, int[] source, int from, int count) throws BadDumpException {
    int index = node & INDEX;
    int size = sizes[index];
    if (size + count > capacities[index]) {
      move(index, size + Math.max(size, count));
    }
    if (count == 1) {
      items[starts[index] + size] = source[from];
    } else if (count > 1) {
      System.arraycopy(source, from, items, starts[index] + size, count);
    }
    sizes[index] = size + count;
    return node;
  }

  int size(int node) {
    return sizes[node & INDEX];
  }

  /** Where a node's values begin among the {@link #item}s. */
  int start(int node) {
    return starts[node & INDEX];
  }

  int item(int index) {
    return items[index];
  }

  /** The value of a {@link #LONG}, or the bits of a {@link #DOUBLE}. */
  long bits(int value) {
    return numbers[value & INDEX];
  }

  String text(int value) {
    return texts[value & INDEX];
  }

  /** A value as a Long, Double, String, Boolean or {@link ValueNode}, or null. */
  @Nullable Object object(int value) {
    if (value >= 0) {
      return Long.valueOf(value);
    }
    return switch (kind(value)) {
      case TEXT -> text(value);
      case LONG -> Long.valueOf(bits(value));
      case DOUBLE -> Double.valueOf(Double.longBitsToDouble(bits(value)));
      case LIST, DICTIONARY ->
          new ValueNode(this, kind(value) == DICTIONARY, start(value), size(value));
      default -> value == NULL ? null : Boolean.valueOf(value == TRUE);
    };
  }

  private int addBits(long bits) throws BadDumpException {
    if (numberCount == numbers.length) {
      numbers = Arrays.copyOf(numbers, grown(numberCount + 1));
    }
    numbers[numberCount] = bits;
    return numberCount++;
  }

  private void move(int index, int capacity) throws BadDumpException {
    if (itemCount + capacity > items.length) {
      items = Arrays.copyOf(items, grown(itemCount + capacity));
    }
    if (sizes[index] > 0) {
      System.arraycopy(items, starts[index], items, itemCount, sizes[index]);
    }
    starts[index] = itemCount;
    capacities[index] = capacity;
    itemCount += capacity;
  }
}
