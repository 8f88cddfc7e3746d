package dev.weft.train;

import dev.weft.cuda.CudaDevice;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Does arithmetic on a model's F32 where they lie.
 *
 * @param gpu whose stream does the work, or null for this thread and host memory
 */
record FloatArithmetic(@Nullable CudaDevice gpu) {
  static final FloatArithmetic HOST = new FloatArithmetic(null);

  /** A factor of 0 gives zeros, even in place of values that are not finite. */
  void scale(MemorySegment floats, double factor) {
    if (gpu == null) {
      FloatSegments.scale(floats, factor);
    } else {
      gpu.scale(floats, factor);
    }
  }

  double sumOfSquares(List<MemorySegment> parts) {
    double sum = 0;
    for (MemorySegment part : parts) {
      sum += gpu == null ? FloatSegments.sumOfSquares(part) : gpu.sumOfSquares(part);
    }
    return sum;
  }

  /** Refuses memory from a user's allocator on which the other methods would fail. */
  void requireReach(MemorySegment floats) {
    if (gpu != null) {
      try {
        gpu.devicePointer(floats);
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            "the allocator's memory is not that of " + gpu + "; allocate or wrap it there", e);
      }
    } else if (!floats.scope().isAlive()) {
      throw new IllegalArgumentException(
          "the allocator's memory is closed or on a GPU; name its GPU with the builder's device()");
    } else if (!floats.isAccessibleBy(Thread.ofPlatform().unstarted(() -> {}))) {
      throw new IllegalArgumentException(
          "the allocator's memory is confined to one thread; use an arena from Group.newArena()");
    }
  }
}
