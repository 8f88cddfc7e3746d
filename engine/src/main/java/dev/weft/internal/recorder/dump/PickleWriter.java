package dev.weft.internal.recorder.dump;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes plain values as a pickle of protocol 2. Keys of maps become strings. */
public final class PickleWriter {
  /** A tuple of two. */
  record Pair(Object first, Object second) {}

  /** A value that is written once, and referred to wherever this same object appears again. */
  public static final class Shared {
    private final Object value;

    public Shared(Object value) {
      this.value = value;
    }
  }

  private final DataOutputStream out;
  private final Map<Object, Integer> memo = new HashMap<>();

  private PickleWriter(OutputStream out) {
    this.out = new DataOutputStream(out);
  }

  public static void write(@Nullable Object value, OutputStream out) throws IOException {
    out.write(PickleOpcode.PROTO);
    out.write(2);
    new PickleWriter(out).emit(value);
    out.write(PickleOpcode.STOP);
  }

  private void emit(@Nullable Object value) throws IOException {
    switch (value) {
      case null -> out.write(PickleOpcode.NONE);
      case String text -> once(text);
      case Shared shared -> once(shared);
      case Boolean flag -> out.write(flag ? PickleOpcode.NEWTRUE : PickleOpcode.NEWFALSE);
      case Double number -> {
        out.write(PickleOpcode.BINFLOAT);
        out.writeDouble(number);
      }
      case Number number -> integer(number.longValue());
      case Pair pair -> {
        emit(pair.first());
        emit(pair.second());
        out.write(PickleOpcode.TUPLE2);
      }
      case Map<?, ?> members -> {
        out.write(PickleOpcode.EMPTY_DICT);
        out.write(PickleOpcode.MARK);
        for (Map.Entry<?, ?> member : members.entrySet()) {
          once(String.valueOf(member.getKey()));
          emit(member.getValue());
        }
        out.write(PickleOpcode.SETITEMS);
      }
      case Iterable<?> items -> {
        out.write(PickleOpcode.EMPTY_LIST);
        out.write(PickleOpcode.MARK);
        for (Object item : items) {
          emit(item);
        }
        out.write(PickleOpcode.APPENDS);
      }
      default -> throw new IllegalArgumentException("no pickle form for " + value.getClass());
    }
  }

  private void once(Object value) throws IOException {
    Integer known = memo.get(value);
    if (known != null) {
      indexed(PickleOpcode.BINGET, PickleOpcode.LONG_BINGET, known);
      return;
    }
    if (value instanceof Shared shared) {
      emit(shared.value);
    } else {
      byte[] bytes = value.toString().getBytes(StandardCharsets.UTF_8);
      out.write(PickleOpcode.BINUNICODE);
      out.writeInt(Integer.reverseBytes(bytes.length));
      out.write(bytes);
    }
    indexed(PickleOpcode.BINPUT, PickleOpcode.LONG_BINPUT, memo.size());
    memo.put(value, memo.size());
  }

  private void integer(long value) throws IOException {
    if (value == (int) value) {
      indexed(PickleOpcode.BININT1, PickleOpcode.BININT, (int) value);
    } else {
      out.write(PickleOpcode.LONG1);
      out.write(Long.BYTES);
      out.writeLong(Long.reverseBytes(value));
    }
  }

  private void indexed(int shortOpcode, int longOpcode, int value) throws IOException {
    if (value >= 0 && value < 256) {
      out.write(shortOpcode);
      out.write(value);
    } else {
      out.write(longOpcode);
      out.writeInt(Integer.reverseBytes(value));
    }
  }
}
