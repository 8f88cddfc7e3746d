package dev.weft.internal.call;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Refuses bad arguments of {@link DType#convert} before anything is written. */
public final class ConversionCheck {
  private ConversionCheck() {}

  public static void check(MemorySegment from, DType fromType, MemorySegment to, DType toType) {
    real(fromType, "fromType");
    real(toType, "toType");
    BufferChecks.readable(from, "from");
    BufferChecks.writable(to, "to");
    hostElements(from, "from", fromType);
    hostElements(to, "to", toType);
    long count = from.byteSize() / fromType.byteSize();
    if (to.byteSize() / toType.byteSize() != count) {
      throw new IllegalArgumentException(
          "to has %d bytes, but must have %d: as many %s elements as the %d of %s in from"
              .formatted(to.byteSize(), count * toType.byteSize(), toType, count, fromType));
    }
    if (BufferChecks.overlap(from, to)) {
      throw new IllegalArgumentException(
          "from and to overlap, and a conversion has no in-place form; use separate buffers");
    }
  }

  private static void real(@Nullable DType type, String name) {
    if (type == DType.COMPLEX64) {
      throw new IllegalArgumentException(name + " is COMPLEX64; pass F32 to convert its parts");
    } else if (type == null || !type.supports(ReduceOp.AVG)) {
      throw new IllegalArgumentException(
          name + " is " + type + "; pass F8_E4M3, F8_E5M2, F16, BF16, F32 or F64");
    }
  }

  private static void hostElements(MemorySegment buffer, String name, DType type) {
    if (DeviceMemory.isDeviceOnly(buffer)) {
      throw new IllegalArgumentException(
          name + " is GPU memory, which the CPU cannot reach; copy it to the host first");
    }
    BufferChecks.elements(buffer, name, type);
  }
}
