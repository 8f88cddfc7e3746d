package dev.weft.internal.discovery;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.bindings.generated.pjrt.PJRT_NamedValue;
import dev.weft.bindings.generated.pjrt.Pjrt;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** PJRT's arrays of named values, and its strings, which have a length and no terminator. */
final class NamedValues {
  private NamedValues() {}

  static MemorySegment encode(Map<String, ?> options, Arena arena) {
    MemorySegment array = PJRT_NamedValue.allocateArray(options.size(), arena);
    int index = 0;
    for (Map.Entry<String, ?> option : options.entrySet()) {
      MemorySegment entry = PJRT_NamedValue.asSlice(array, index++);
      MemorySegment name = bytes(option.getKey(), arena);
      PJRT_NamedValue.struct_size(entry, Pjrt.PJRT_NamedValue_STRUCT_SIZE());
      PJRT_NamedValue.name(entry, name);
      PJRT_NamedValue.name_size(entry, name.byteSize());
      PJRT_NamedValue.value_size(entry, 1);
      PJRT_NamedValue.type(entry, putValue(entry, option, arena));
    }
    return array;
  }

  /** Returns the value's type. */
  private static int putValue(MemorySegment entry, Map.Entry<String, ?> option, Arena arena) {
    switch (option.getValue()) {
      case String text -> {
        MemorySegment bytes = bytes(text, arena);
        PJRT_NamedValue.string_value(entry, bytes);
        PJRT_NamedValue.value_size(entry, bytes.byteSize());
        return Pjrt.PJRT_NamedValue_kString();
      }
      case Boolean flag -> {
        PJRT_NamedValue.bool_value(entry, flag);
        return Pjrt.PJRT_NamedValue_kBool();
      }
      case Number number when isInteger(number) -> {
        PJRT_NamedValue.int64_value(entry, number.longValue());
        return Pjrt.PJRT_NamedValue_kInt64();
      }
      case Number number when number instanceof Float || number instanceof Double -> {
        PJRT_NamedValue.float_value(entry, number.floatValue());
        return Pjrt.PJRT_NamedValue_kFloat();
      }
      case List<?> list when list.stream().allMatch(NamedValues::isInteger) -> {
        long[] numbers = list.stream().mapToLong(item -> ((Number) item).longValue()).toArray();
        PJRT_NamedValue.int64_array_value(entry, arena.allocateFrom(JAVA_LONG, numbers));
        PJRT_NamedValue.value_size(entry, numbers.length);
        return Pjrt.PJRT_NamedValue_kInt64List();
      }
      case null, default ->
          throw new IllegalArgumentException(
              "the plugin option "
                  + option
                  + " must be a string, a boolean, a number or a list of integers");
    }
  }

  private static boolean isInteger(Object value) {
    return value instanceof Integer || value instanceof Long;
  }

  /** The integer attributes, each as an array; those of other types are of no use to a mesh. */
  static Map<String, long[]> integers(MemorySegment array, long count) {
    Map<String, long[]> values = new HashMap<>();
    // A newer plugin's entries may be longer than ours, and each says how long it is.
    for (long index = 0, offset = 0; index < count; index++) {
      MemorySegment entry = array.reinterpret(offset + PJRT_NamedValue.sizeof()).asSlice(offset);
      offset +=
          Math.max(
              PJRT_NamedValue.sizeof(), Math.ceilDiv(PJRT_NamedValue.struct_size(entry), 8) * 8);
      String name = text(PJRT_NamedValue.name(entry), PJRT_NamedValue.name_size(entry));
      if (PJRT_NamedValue.type(entry) == Pjrt.PJRT_NamedValue_kInt64()) {
        values.put(name, new long[] {PJRT_NamedValue.int64_value(entry)});
      } else if (PJRT_NamedValue.type(entry) == Pjrt.PJRT_NamedValue_kInt64List()) {
        long bytes = PJRT_NamedValue.value_size(entry) * Long.BYTES;
        values.put(
            name, PJRT_NamedValue.int64_array_value(entry).reinterpret(bytes).toArray(JAVA_LONG));
      }
    }
    return values;
  }

  static MemorySegment bytes(String text, Arena arena) {
    MemorySegment terminated = arena.allocateFrom(text);
    return terminated.asSlice(0, terminated.byteSize() - 1);
  }

  static String text(MemorySegment start, long length) {
    return new String(start.reinterpret(length).toArray(JAVA_BYTE), UTF_8);
  }
}
