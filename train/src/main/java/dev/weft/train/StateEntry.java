package dev.weft.train;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** One named tensor that is the same on every member, in the memory that the program works on. */
final class StateEntry {
  static final int ALIGNMENT = 64;

  /** Far beyond any machine's memory, and small enough that no sum of lengths overflows. */
  private static final long MOST_BYTES = 1L << 50;

  final String name;
  final MemorySegment memory;
  final DType type;
  final long[] shape;

  StateEntry(String name, MemorySegment memory, DType type, long[] shape) {
    long bytes = byteSize(name, type, shape);
    this.name = name;
    this.memory = Checks.notNull(memory, "memory");
    this.type = type;
    this.shape = shape.clone();
    if (!memory.scope().isAlive()) {
      throw new IllegalArgumentException(
          "the state '" + name + "' is closed or on a GPU; pass host memory that is open");
    } else if (memory.isReadOnly()) {
      throw new IllegalArgumentException(
          "the state '" + name + "' is read-only, so it could not be put back; pass its memory");
    } else if (memory.byteSize() != bytes) {
      throw new IllegalArgumentException(
          "the state '%s' is %s, which is %s bytes, but its memory has %s"
              .formatted(name, description(), bytes, memory.byteSize()));
    }
  }

  static long byteSize(String name, DType type, long... shape) {
    String what = "the state '" + name + "' of shape " + Arrays.toString(shape);
    if (Arrays.stream(Checks.notNull(shape, "shape")).anyMatch(length -> length < 0)) {
      throw new IllegalArgumentException(what + " has a negative length");
    }
    int unit = Checks.notNull(type, "type").byteSize();
    double bytes = Arrays.stream(shape).asDoubleStream().reduce(unit, (a, b) -> a * b);
    if (bytes > MOST_BYTES) {
      throw new IllegalArgumentException(what + " has more than 2^50 bytes");
    }
    return (long) bytes;
  }

  String description() {
    return type == DType.U8 && shape.length == 1
        ? shape[0] + " bytes"
        : type + " of shape " + Arrays.toString(shape);
  }
}
