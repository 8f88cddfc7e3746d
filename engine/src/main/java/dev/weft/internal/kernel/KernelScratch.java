package dev.weft.internal.kernel;

import dev.weft.internal.os.FloatMode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The working memory of one {@link CpuReducer}, made on first use and small enough to stay in
 * cache.
 *
 * <p>The garbage collector frees it: closing a shared arena would stop every thread of the JVM.
 */
final class KernelScratch {
  static final int TOTALS_BYTES = 16 * 1024;

  final FloatMode mode = new FloatMode();

  private MemorySegment totals = MemorySegment.NULL;
  private MemorySegment staging = MemorySegment.NULL;
  private @Nullable Tiles tiles;

  MemorySegment totals() {
    if (totals.byteSize() == 0) {
      totals = Arena.ofAuto().allocate(TOTALS_BYTES, 64);
    }
    return totals;
  }

  MemorySegment staging(long bytes) {
    if (staging.byteSize() < bytes) {
      staging = Arena.ofAuto().allocate(bytes, 64);
    }
    return staging;
  }

  Tiles tiles() {
    Tiles made = tiles;
    if (made == null) {
      made = new Tiles();
      tiles = made;
    }
    return made;
  }

  /**
   * The tiles, once {@link #tiles} has made them. A vector loop that made them itself would be
   * discarded by the JIT at that point, since its warm-up never gets there.
   */
  Tiles madeTiles() {
    return Objects.requireNonNull(tiles);
  }

  void release() {
    totals = MemorySegment.NULL;
    staging = MemorySegment.NULL;
    tiles = null;
  }
}
