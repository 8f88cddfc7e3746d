package dev.weft.internal.memory;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Tells which thread may use a segment, without slowing the kernels.
 *
 * <p>The JIT keeps one profile of {@link MemorySegment#isAccessibleBy} for the whole JVM. Asking it
 * about a segment's owner would change that profile, and loops compiled from it would be slower.
 */
public final class ThreadConfinement {
  /** Owns no arena, so it has access to exactly the segments that are not confined. */
  public static final Thread NEVER_STARTED = new Thread(null, null, "weft-never-started", 0, false);

  static {
    NEVER_STARTED.setContextClassLoader(null);
  }

  private ThreadConfinement() {}

  public static boolean isConfined(MemorySegment segment) {
    return !segment.isAccessibleBy(NEVER_STARTED);
  }

  /** An empty segment counts as accessible. A confined one must be alive. */
  public static boolean isAccessibleByThisThread(MemorySegment segment) {
    return !isConfined(segment) || canRead(segment);
  }

  private static boolean canRead(MemorySegment confined) {
    try {
      if (confined.byteSize() > 0) {
        var unused = confined.get(ValueLayout.JAVA_BYTE, 0);
      }
      return true;
    } catch (WrongThreadException e) {
      return false;
    }
  }
}
