package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.PickleOpcode;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Reads a pickle of protocol 2 to 5 as plain data. Opcodes that import, call or build objects are
 * not implemented, so a file cannot run anything.
 */
final class PickleReader {
  private static final int NEWEST_PROTOCOL = 5;

  private final ValueTable table;
  private final int[] floors = new int[ValueTable.MOST_DEPTH];
  private int[] stack = new int[1_024];
  private int[] memo = new int[1_024];
  private byte[] bytes = new byte[0];
  private int end;
  private int position;
  private int size;

  /** Where the values above the latest mark begin. */
  private int floor;

  private int marks;
  private int memoSize;

  PickleReader(ValueTable table) {
    this.table = table;
  }

  /** Puts the pickle in the first {@code length} bytes into the table, and returns its value. */
  int read(byte[] content, int length) throws BadDumpException {
    bytes = content;
    end = length;
    position = 0;
    size = 0;
    floor = 0;
    marks = 0;
    memoSize = 0;
    try {
      while (step()) {
        recallAll();
      }
      if (position != end) {
        throw new BadDumpException("more data follows the end of the pickle");
      }
      if (size != 1 || marks != 0) {
        throw malformed();
      }
      return stack[0];
    } catch (BadDumpException e) {
      throw new BadDumpException(e.getMessage() + " (at byte " + position + ")");
    }
  }

  /** Half of a dump's opcodes recall a key or a word, so they get a loop of their own. */
  private void recallAll() {
    int at = position;
    int top = size;
    while (at + 1 < end && bytes[at] == PickleOpcode.BINGET) {
      int index = bytes[at + 1] & 0xff;
      if (index >= memoSize || top == stack.length) {
        break;
      }
      stack[top++] = memo[index];
      at += 2;
    }
    position = at;
    size = top;
  }

  /** Runs one opcode, and tells whether more follow. */
  private boolean step() throws BadDumpException {
    int opcode = nextByte();
    switch (opcode) {
      case PickleOpcode.BINGET -> recall(nextByte());
      case PickleOpcode.LONG_BINGET -> recall(fourBytes());
      case PickleOpcode.BINPUT -> remember(nextByte());
      case PickleOpcode.LONG_BINPUT -> remember(fourBytes());
      case PickleOpcode.MEMOIZE -> remember(memoSize);
      case PickleOpcode.MARK -> mark();
      case PickleOpcode.EMPTY_LIST, PickleOpcode.EMPTY_TUPLE ->
          push(table.addNode(ValueTable.LIST));
      case PickleOpcode.EMPTY_DICT -> push(table.addNode(ValueTable.DICTIONARY));
      case PickleOpcode.APPEND -> append(last(1), ValueTable.LIST);
      case PickleOpcode.APPENDS -> append(unmark(), ValueTable.LIST);
      case PickleOpcode.SETITEM -> append(last(2), ValueTable.DICTIONARY);
      case PickleOpcode.SETITEMS -> append(unmark(), ValueTable.DICTIONARY);
      case PickleOpcode.TUPLE -> tuple(unmark());
      case PickleOpcode.TUPLE1, PickleOpcode.TUPLE2, PickleOpcode.TUPLE3 ->
          tuple(last(opcode - PickleOpcode.TUPLE1 + 1));
      case PickleOpcode.BININT1 -> push(nextByte());
      case PickleOpcode.BININT2 -> push(nextByte() | (nextByte() << 8));
      case PickleOpcode.BININT -> push(table.addInteger(signed(4)));
      case PickleOpcode.LONG1 -> push(table.addInteger(signed(nextByte())));
      case PickleOpcode.BINFLOAT ->
          push(table.addDouble(Double.longBitsToDouble(Long.reverseBytes(unsigned(8)))));
      case PickleOpcode.BINUNICODE -> push(text(fourBytes()));
      case PickleOpcode.SHORT_BINUNICODE -> push(text(nextByte()));
      case PickleOpcode.NEWTRUE -> push(ValueTable.TRUE);
      case PickleOpcode.NEWFALSE -> push(ValueTable.FALSE);
      case PickleOpcode.NONE -> push(ValueTable.NULL);
      case PickleOpcode.FRAME -> take(Long.BYTES);
      case PickleOpcode.PROTO -> checkProtocol(nextByte());
      case PickleOpcode.STOP -> {
        return false;
      }
      default ->
          throw new BadDumpException(
              "pickle opcode 0x" + Integer.toHexString(opcode) + " is not plain data");
    }
    return true;
  }

  private static void checkProtocol(int protocol) throws BadDumpException {
    if (protocol > NEWEST_PROTOCOL) {
      throw new BadDumpException("pickle protocol " + protocol + " is unknown");
    }
  }

  private void push(int value) throws BadDumpException {
    if (size == stack.length) {
      stack = Arrays.copyOf(stack, ValueTable.grown(size + 1));
    }
    stack[size++] = value;
  }

  private void mark() throws BadDumpException {
    if (marks == floors.length) {
      throw ValueTable.tooDeep();
    }
    floors[marks++] = floor;
    floor = size;
  }

  /** Removes the latest mark, and tells where it was. */
  private int unmark() throws BadDumpException {
    if (marks == 0) {
      throw malformed();
    }
    int mark = floor;
    floor = floors[--marks];
    return mark;
  }

  /** Where the last {@code count} values begin. */
  private int last(int count) throws BadDumpException {
    if (size - count < floor) {
      throw malformed();
    }
    return size - count;
  }

  /** Replaces the values from {@code start} on by a list of them. */
  private void tuple(int start) throws BadDumpException {
    int tuple = table.append(table.addNode(ValueTable.LIST), stack, start, size - start);
    size = start;
    push(tuple);
  }

  /** Moves the values from {@code start} on into the list or dictionary just below them. */
  private void append(int start, int kind) throws BadDumpException {
    if (start <= floor
        || ValueTable.kind(stack[start - 1]) != kind
        || (kind == ValueTable.DICTIONARY && ((size - start) & 1) != 0)) {
      throw malformed();
    }
    table.append(stack[start - 1], stack, start, size - start);
    size = start;
  }

  /** Writers number from 0 or 1 upwards, so the memo is an array that a file cannot inflate. */
  private void remember(long index) throws BadDumpException {
    if (index > memoSize + 1L) {
      throw new BadDumpException("a value is stored under a number that is out of order");
    }
    if (index >= memo.length) {
      memo = Arrays.copyOf(memo, ValueTable.grown((int) index + 1));
    }
    if (index >= memoSize) {
      memo[memoSize] = ValueTable.NULL;
      memoSize = (int) index + 1;
    }
    memo[(int) index] = stack[last(1)];
  }

  private void recall(long index) throws BadDumpException {
    if (index >= memoSize) {
      throw new BadDumpException("it refers to a value that was never stored");
    }
    push(memo[(int) index]);
  }

  private int text(long length) throws BadDumpException {
    return table.addText(new String(bytes, take(length), (int) length, StandardCharsets.UTF_8));
  }

  private long signed(int length) throws BadDumpException {
    if (length > Long.BYTES) {
      throw new BadDumpException("an integer has more than 64 bits");
    }
    int unused = Long.SIZE - 8 * length;
    return (unsigned(length) << unused) >> unused;
  }

  private long unsigned(int length) throws BadDumpException {
    if (length == Long.BYTES) {
      return fourBytes() | (fourBytes() << 32);
    }
    int start = take(length);
    long value = 0;
    for (int i = length - 1; i >= 0; i--) {
      value = (value << 8) | (bytes[start + i] & 0xff);
    }
    return value;
  }

  private long fourBytes() throws BadDumpException {
    int at = take(4);
    return (bytes[at] & 0xffL)
        | ((bytes[at + 1] & 0xffL) << 8)
        | ((bytes[at + 2] & 0xffL) << 16)
        | ((bytes[at + 3] & 0xffL) << 24);
  }

  private int nextByte() throws BadDumpException {
    if (position == end) {
      throw truncated();
    }
    return bytes[position++] & 0xff;
  }

  private int take(long count) throws BadDumpException {
    int start = position;
    if (count > end - start) {
      throw truncated();
    }
    position = start + (int) count;
    return start;
  }

  private static BadDumpException truncated() {
    return new BadDumpException("it is truncated");
  }

  private static BadDumpException malformed() {
    return new BadDumpException("its values do not fit together");
  }
}
