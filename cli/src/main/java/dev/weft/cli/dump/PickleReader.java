package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.PickleOpcode;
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
    for (int opcode = nextByte(); opcode != PickleOpcode.STOP; opcode = nextByte()) {
      step(opcode);
    }
    if (position != bytes.length) {
      throw new BadDumpException("more data follows the end of the pickle");
    }
    return stack.result();
  }

  private void step(int opcode) throws BadDumpException {
    switch (opcode) {
      case PickleOpcode.BINGET -> recall(nextByte());
      case PickleOpcode.LONG_BINGET -> recall(unsigned(4));
      case PickleOpcode.BINPUT -> remember(nextByte());
      case PickleOpcode.LONG_BINPUT -> remember(unsigned(4));
      case PickleOpcode.MEMOIZE -> remember(memo.size());
      case PickleOpcode.MARK -> stack.mark();
      case PickleOpcode.EMPTY_LIST, PickleOpcode.EMPTY_TUPLE -> stack.push(new ValueNode(false));
      case PickleOpcode.EMPTY_DICT -> stack.push(new ValueNode(true));
      case PickleOpcode.APPEND -> stack.append(stack.last(1), false);
      case PickleOpcode.APPENDS -> stack.append(stack.unmark(), false);
      case PickleOpcode.SETITEM -> stack.append(stack.last(2), true);
      case PickleOpcode.SETITEMS -> stack.append(stack.unmark(), true);
      case PickleOpcode.TUPLE -> stack.collect(stack.unmark(), false);
      case PickleOpcode.TUPLE1, PickleOpcode.TUPLE2, PickleOpcode.TUPLE3 ->
          stack.collect(stack.last(opcode - PickleOpcode.TUPLE1 + 1), false);
      case PickleOpcode.FRAME -> take(Long.BYTES);
      case PickleOpcode.PROTO -> checkProtocol(nextByte());
      default -> stack.push(scalar(opcode));
    }
  }

  private @Nullable Object scalar(int opcode) throws BadDumpException {
    return switch (opcode) {
      case PickleOpcode.BININT1 -> unsigned(1);
      case PickleOpcode.BININT2 -> unsigned(2);
      case PickleOpcode.BININT -> signed(4);
      case PickleOpcode.LONG1 -> signed(nextByte());
      case PickleOpcode.BINFLOAT -> Double.longBitsToDouble(Long.reverseBytes(unsigned(8)));
      case PickleOpcode.BINUNICODE -> text(unsigned(4));
      case PickleOpcode.SHORT_BINUNICODE -> text(nextByte());
      case PickleOpcode.NEWTRUE -> true;
      case PickleOpcode.NEWFALSE -> false;
      case PickleOpcode.NONE -> null;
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
    if (index > memo.size() + 1L || index >= ValueNode.MOST_VALUES) {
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
