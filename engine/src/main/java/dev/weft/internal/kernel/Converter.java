package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.type.TypeDescriptor;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Converts between the real floating-point types, a tile at a time and by way of F32. Vector loops
 * do that once they are compiled, and loops over arrays until then, at the end of a buffer, and for
 * F64. An instance makes no garbage, and serves one thread at a time.
 */
public final class Converter {
  // Where a heap input, the values in F32 and a heap output lie in the scratch.
  private static final long INPUT = 0;
  private static final long FLOATS = Tiles.LENGTH * (long) Float.BYTES;
  private static final long OUTPUT = 2 * FLOATS;

  /** A number of elements that is a whole number of vectors of any width. */
  private static final int WHOLE_VECTORS = 64;

  private final KernelScratch scratch = new KernelScratch();
  private @Nullable DoubleTile doubles;

  /** Converts {@code count} elements. The ranges must be apart, and may be on the heap. */
  public void convert(
      DType fromType,
      MemorySegment from,
      long fromOffset,
      DType toType,
      MemorySegment to,
      long toOffset,
      long count) {
    KernelTier widening = isNarrow(fromType) ? loops(fromType).widening : null;
    KernelTier rounding = isNarrow(toType) ? loops(toType).rounding : null;
    boolean hasLoops =
        fromType != DType.F64 && toType != DType.F64 && (widening != null || rounding != null);
    for (long done = 0; done < count; ) {
      int length = (int) Math.min(Tiles.LENGTH, count - done);
      long source = fromOffset + done * fromType.byteSize();
      long target = toOffset + done * toType.byteSize();
      if (hasLoops
          && length >= WHOLE_VECTORS
          && isReady(widening, length)
          && isReady(rounding, length)) {
        length &= -WHOLE_VECTORS;
        withVectors(fromType, from, source, toType, to, target, length);
      } else {
        withArrays(fromType, from, source, toType, to, target, length);
      }
      done += length;
    }
  }

  private static boolean isNarrow(DType type) {
    return TypeDescriptor.of(type).isNarrow();
  }

  private static KernelDispatcher loops(DType narrow) {
    return KernelDispatcher.of(narrow, ReduceOp.SUM);
  }

  /** Whether a step needs no loop or has its vector loop. If not, the work counts towards one. */
  private static boolean isReady(@Nullable KernelTier tier, int count) {
    if (tier == null || tier.isPromoted()) {
      return true;
    }
    tier.countWork((long) count * Float.BYTES);
    return false;
  }

  private void withVectors(
      DType fromType,
      MemorySegment from,
      long fromOffset,
      DType toType,
      MemorySegment to,
      long toOffset,
      int count) {
    int fromBytes = count * fromType.byteSize();
    int toBytes = count * toType.byteSize();
    MemorySegment stage = scratch.staging(OUTPUT + FLOATS);
    MemorySegment in = from;
    long inOffset = fromOffset;
    if (!NativeSegments.isNative(from)) {
      SegmentCopy.copy(from, fromOffset, stage, INPUT, fromBytes);
      in = stage;
      inOffset = INPUT;
    } else if (NativeSegments.isConfined(from)) {
      in = NativeSegments.EVERYTHING;
      inOffset = NativeSegments.address(from, fromOffset, fromBytes, false);
    }
    MemorySegment out = to;
    long outOffset = toOffset;
    if (!NativeSegments.isNative(to)) {
      out = stage;
      outOffset = OUTPUT;
    } else if (NativeSegments.isConfined(to)) {
      out = NativeSegments.EVERYTHING;
      outOffset = NativeSegments.address(to, toOffset, toBytes, true);
    }
    if (toType == DType.F32) {
      run(loops(fromType).widening, LoopVariant.WIDEN, in, inOffset, out, outOffset, fromBytes);
    } else if (fromType == DType.F32) {
      run(loops(toType).rounding, LoopVariant.ROUND, in, inOffset, out, outOffset, toBytes);
    } else {
      run(loops(fromType).widening, LoopVariant.WIDEN, in, inOffset, stage, FLOATS, fromBytes);
      run(loops(toType).rounding, LoopVariant.ROUND, stage, FLOATS, out, outOffset, toBytes);
    }
    if (!NativeSegments.isNative(to)) {
      SegmentCopy.copy(stage, OUTPUT, to, toOffset, toBytes);
    }
  }

  private void run(
      KernelTier tier,
      LoopVariant variant,
      MemorySegment in,
      long inOffset,
      MemorySegment out,
      long outOffset,
      int narrowBytes) {
    Objects.requireNonNull(tier.promoted())
        .loop(variant)
        .run(in, inOffset, in, inOffset, out, outOffset, out, outOffset, narrowBytes, 1, scratch);
  }

  private void withArrays(
      DType fromType,
      MemorySegment from,
      long fromOffset,
      DType toType,
      MemorySegment to,
      long toOffset,
      int count) {
    Tiles tiles = scratch.tiles();
    boolean changed = scratch.mode.enterDefault();
    try {
      if (fromType == DType.F64) {
        doubles().load(from, fromOffset, count);
      } else {
        tiles.load(fromType, from, fromOffset, tiles.total, count);
      }
      if (toType == DType.F64) {
        if (fromType != DType.F64) {
          doubles().widen(tiles.total, count);
        }
        doubles().store(to, toOffset, count);
        return;
      }
      if (fromType == DType.F64 && toType == DType.F32) {
        doubles().roundToNearest(tiles.total, count);
      } else if (fromType == DType.F64) {
        doubles().roundToOdd(tiles.total, count);
      }
      tiles.round(toType, count);
      tiles.fixNaNs(toType, count);
      tiles.store(toType, to, toOffset, count);
    } finally {
      if (changed) {
        scratch.mode.restore();
      }
    }
  }

  private DoubleTile doubles() {
    if (doubles == null) {
      doubles = new DoubleTile();
    }
    return doubles;
  }
}
