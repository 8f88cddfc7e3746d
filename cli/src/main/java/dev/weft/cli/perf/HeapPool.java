package dev.weft.cli.perf;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;

/** Buffers in Java arrays whose elements have the given type. */
record HeapPool(DType element) implements BufferKind.Pool {
  /** The longest array that every JVM allows. */
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  /** A reduction takes only arrays of its own type, and those of bytes. */
  static HeapPool of(PerfPlan plan) {
    if (!plan.collective().reduces()) {
      return new HeapPool(DType.I64);
    }
    DType only = plan.types().size() == 1 ? plan.types().getFirst() : DType.I8;
    return new HeapPool(only == DType.COMPLEX64 ? DType.F32 : only);
  }

  long largestBuffer() {
    return (long) LONGEST_ARRAY * element.byteSize();
  }

  @Override
  public MemorySegment allocate(long bytes) {
    int length = (int) Math.ceilDiv(bytes, element.byteSize());
    return switch (element) {
      case F32 -> MemorySegment.ofArray(new float[length]);
      case F64 -> MemorySegment.ofArray(new double[length]);
      case I32, U32 -> MemorySegment.ofArray(new int[length]);
      case I64, U64 -> MemorySegment.ofArray(new long[length]);
      case F16, BF16, I16, U16 -> MemorySegment.ofArray(new short[length]);
      default -> MemorySegment.ofArray(new byte[length]);
    };
  }
}
