package dev.weft.internal.transport.shm;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.transport.LinkException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the ring's real code, with its real fences, on a {@link MemoryModel}. This finds a missing
 * fence even on a processor that would never reorder the accesses around it.
 */
class RingOrderingTest {
  @Test
  void theRingIsCorrectUnderTheWeakestOrderingThatJavaAllows() throws ReflectiveOperationException {
    interleavingsWithout("").run();
  }

  @ParameterizedTest
  @MethodSource("dev.weft.internal.transport.shm.ModelClassLoader#fences")
  void leavingOutAnyFenceIsNoticed(String fence) throws ReflectiveOperationException {
    assertThatThrownBy(interleavingsWithout(fence)::run)
        .isInstanceOfAny(AssertionError.class, LinkException.class);
  }

  private static Runnable interleavingsWithout(String fence) throws ReflectiveOperationException {
    Class<?> type = new ModelClassLoader(fence).loadClass(RingInterleavings.class.getName());
    return (Runnable) type.getConstructor().newInstance();
  }
}
