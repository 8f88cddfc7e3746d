package dev.weft.internal.backend;

import dev.weft.DType;
import dev.weft.internal.call.ConversionCheck;
import dev.weft.internal.kernel.Converter;
import java.lang.foreign.MemorySegment;

/** Implements {@link DType#convert}, which finds this class by its name. */
public final class HostConversion {
  private static final ThreadLocal<Converter> CONVERTERS = ThreadLocal.withInitial(Converter::new);

  private HostConversion() {}

  public static void convert(MemorySegment from, DType fromType, MemorySegment to, DType toType) {
    ConversionCheck.check(from, fromType, to, toType);
    CONVERTERS
        .get()
        .convert(fromType, from, 0, toType, to, 0, from.byteSize() / fromType.byteSize());
  }
}
