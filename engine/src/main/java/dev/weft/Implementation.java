package dev.weft;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Finds the code behind the API by name, because it depends on this package and not the reverse.
 */
final class Implementation {
  /** Found on first need. A failure leaves it to be tried again. */
  private static volatile @Nullable MethodHandle conversion;

  private Implementation() {}

  @SuppressWarnings("unchecked")
  static Group join(Config config, boolean elastic) {
    BiFunction<Config, Boolean, Group> factory;
    try {
      Class<?> found = Class.forName("dev.weft.internal.group.DefaultGroupFactory");
      factory = (BiFunction<Config, Boolean, Group>) found.getConstructor().newInstance();
    } catch (ReflectiveOperationException e) {
      throw missing(e);
    }
    return factory.apply(config, elastic);
  }

  static void convert(MemorySegment from, DType fromType, MemorySegment to, DType toType) {
    try {
      conversion().invokeExact(from, fromType, to, toType);
    } catch (RuntimeException | Error unchecked) {
      throw unchecked;
    } catch (Throwable notFound) {
      throw missing(notFound);
    }
  }

  private static MethodHandle conversion() throws ReflectiveOperationException {
    MethodHandle known = conversion;
    if (known == null) {
      Class<?> found = Class.forName("dev.weft.internal.backend.HostConversion");
      Class<?> segment = MemorySegment.class;
      MethodType type =
          MethodType.methodType(void.class, segment, DType.class, segment, DType.class);
      known = MethodHandles.lookup().findStatic(found, "convert", type);
      conversion = known;
    }
    return known;
  }

  private static IllegalStateException missing(Throwable cause) {
    return new IllegalStateException(
        "Weft's runtime was not found; a repackaged jar must keep all of dev.weft.internal", cause);
  }
}
