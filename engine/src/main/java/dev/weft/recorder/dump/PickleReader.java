package dev.weft.recorder.dump;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a pickle of protocol 2 to 5 as plain data. Opcodes that import, call or build objects are
 * not implemented, so a file cannot run anything.
 */
final class PickleReader {
  private static final int NEWEST_PROTOCOL = 5;

  private final byte[] bytes;
  private final ValueStack stack = new ValueStack();
  private final List<@Nullable Object> memo = new ArrayList<>();
  private int position;

  private PickleReader(byte[] bytes) {
    this.bytes = bytes;
  }

  static @Nullable Object read(byte[] bytes) throws BadDumpException {
    PickleReader reader = new PickleReader(bytes);
    try {
      return reader.run();
    } catch (BadDumpException e) {
      throw new BadDumpException(e.getMessage() + " (at byte " + reader.position + ")");
    }
  }

  private @Nullable Object run() throws BadDumpException {
    for (int opcode = nextByte(); opcode != Opcode.STOP; opcode = nextByte()) {
      step(opcode);
    }
    if (position != bytes.length) {
      throw new BadDumpException("more data follows the end of the pickle");
    }
    return stack.result();
  }

  private void step(int opcode) throws BadDumpException {
    switch (opcode) {
      case Opcode.BINGET -> recall(nextByte());
      case Opcode.LONG_BINGET -> recall(unsigned(4));
      case Opcode.BINPUT -> remember(nextByte());
      case Opcode.LONG_BINPUT -> remember(unsigned(4));
      case Opcode.MEMOIZE -> remember(memo.size());
      case Opcode.MARK -> stack.mark();
      case Opcode.EMPTY_LIST, Opcode.EMPTY_TUPLE -> stack.push(new Node(false));
      case Opcode.EMPTY_DICT -> stack.push(new Node(true));
      case Opcode.APPEND -> stack.append(stack.last(1), false);
      case Opcode.APPENDS -> stack.append(stack.unmark(), false);
      case Opcode.SETITEM -> stack.append(stack.last(2), true);
      case Opcode.SETITEMS -> stack.append(stack.unmark(), true);
      case Opcode.TUPLE -> stack.collect(stack.unmark(), false);
      case Opcode.TUPLE1, Opcode.TUPLE2, Opcode.TUPLE3 ->
          stack.collect(stack.last(opcode - Opcode.TUPLE1 + 1), false);
      case Opcode.FRAME -> take(Long.BYTES);
      case Opcode.PROTO -> checkProtocol(nextByte());
      default -> stack.push(scalar(opcode));
    }
  }

  private @Nullable Object scalar(int opcode) throws BadDumpException {
    return switch (opcode) {
      case Opcode.BININT1 -> unsigned(1);
      case Opcode.BININT2 -> unsigned(2);
      case Opcode.BININT -> signed(4);
      case Opcode.LONG1 -> signed(nextByte());
      case Opcode.BINFLOAT -> Double.longBitsToDouble(Long.reverseBytes(unsigned(8)));
      case Opcode.BINUNICODE -> text(unsigned(4));
      case Opcode.SHORT_BINUNICODE -> text(nextByte());
      case Opcode.NEWTRUE -> true;
      case Opcode.NEWFALSE -> false;
      case Opcode.NONE -> null;
      default ->
          throw new BadDumpException(
              "pickle opcode 0x" + Integer.toHexString(opcode) + " is not plain data");
    };
  }

  private static void checkProtocol(int protocol) throws BadDumpException {
    if (protocol > NEWEST_PROTOCOL) {
      throw new BadDumpException("pickle protocol " + protocol + " is unknown");
    }
  }

  /** Writers number from 0 or 1 upwards, so the memo is a list that a file cannot inflate. */
  private void remember(long index) throws BadDumpException {
    if (index > memo.size() + 1L || index >= Node.MOST_VALUES) {
      throw new BadDumpException("a value is stored under a number that is out of order");
    }
    while (memo.size() <= index) {
      memo.add(null);
    }
    memo.set((int) index, stack.top());
  }

  private void recall(long index) throws BadDumpException {
    if (index >= memo.size()) {
      throw new BadDumpException("it refers to a value that was never stored");
    }
    stack.push(memo.get((int) index));
  }

  private String text(long length) throws BadDumpException {
    return new String(bytes, take(length), (int) length, StandardCharsets.UTF_8);
  }

  private long signed(int length) throws BadDumpException {
    if (length > Long.BYTES) {
      throw new BadDumpException("an integer has more than 64 bits");
    }
    int unused = Long.SIZE - 8 * length;
    return (unsigned(length) << unused) >> unused;
  }

  private long unsigned(int length) throws BadDumpException {
    int start = take(length);
    long value = 0;
    for (int i = length - 1; i >= 0; i--) {
      value = (value << 8) | (bytes[start + i] & 0xff);
    }
    return value;
  }

  private int nextByte() throws BadDumpException {
    return bytes[take(1)] & 0xff;
  }

  private int take(long count) throws BadDumpException {
    if (count > bytes.length - position) {
      throw new BadDumpException("it is truncated");
    }
    int start = position;
    position += (int) count;
    return start;
  }
}
