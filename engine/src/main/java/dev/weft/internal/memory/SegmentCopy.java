package dev.weft.internal.memory;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Does what {@link MemorySegment#copy} does, in code that is compiled only once. Every copy between
 * segments on the path of a call goes through here.
 *
 * <p>The JDK has the JIT inline that method everywhere, which adds kilobytes of code to each
 * caller. Each new kind or size of segment then throws all those callers away.
 */
public final class SegmentCopy {
  /** Not final, as the JIT would inline through a constant. */
  @SuppressWarnings("FieldCanBeFinal")
  private static MethodHandle copy = find();

  private SegmentCopy() {}

  public static void copy(
      MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
    try {
      copy.invokeExact(from, fromOffset, to, toOffset, bytes);
    } catch (RuntimeException | Error unchecked) {
      throw unchecked;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }

  private static MethodHandle find() {
    Class<?> segment = MemorySegment.class;
    MethodType type =
        MethodType.methodType(void.class, segment, long.class, segment, long.class, long.class);
    try {
      return MethodHandles.lookup().findStatic(segment, "copy", type);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
