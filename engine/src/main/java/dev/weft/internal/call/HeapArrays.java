package dev.weft.internal.call;

import static java.lang.foreign.MemorySegment.ofArray;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Which elements the array behind a heap segment can hold. A {@code byte[]} holds any. */
final class HeapArrays {
  /**
   * The JDK has a class of segment for each type of array. Unlike {@code heapBase()}, that tells
   * the type of a read-only segment too, and allocates nothing.
   */
  private record Kind(String name, Class<?> segments, List<DType> types) {
    Kind(String name, MemorySegment sample, DType... types) {
      this(name, sample.getClass(), List.of(types));
    }
  }

  private static final Kind[] KINDS = {
    new Kind("float[]", ofArray(new float[0]), DType.F32, DType.COMPLEX64),
    new Kind("double[]", ofArray(new double[0]), DType.F64),
    new Kind("int[]", ofArray(new int[0]), DType.I32, DType.U32),
    new Kind("long[]", ofArray(new long[0]), DType.I64, DType.U64),
    new Kind("short[]", ofArray(new short[0]), DType.F16, DType.BF16, DType.I16, DType.U16),
    new Kind("char[]", ofArray(new char[0]), DType.F16, DType.BF16, DType.I16, DType.U16)
  };

  private HeapArrays() {}

  static void holds(MemorySegment heap, String name, DType type) {
    for (Kind kind : KINDS) {
      if (kind.segments == heap.getClass() && !kind.types.contains(type)) {
        throw new IllegalArgumentException(
            ("%s is backed by an array of type %s, which cannot be reduced as %s; pass %s, or keep"
                    + " %s elements in %s")
                .formatted(name, kind.name, type, choices(kind), type, homeOf(type)));
      }
    }
  }

  private static String choices(Kind kind) {
    return String.join(" or ", kind.types.stream().map(type -> "DType." + type).toList());
  }

  private static String homeOf(DType type) {
    for (Kind kind : KINDS) {
      if (kind.types.contains(type)) {
        return kind.name + ", byte[] or native memory";
      }
    }
    return "byte[] or native memory";
  }
}
