package dev.weft.internal.device;

import org.jspecify.annotations.Nullable;

/**
 * What one running call needs to stage device memory. Each direction has a stream and two chunks,
 * which take turns at being copied and being used.
 */
final class StagingBuffers {
  private static final int DOWN = 0;
  private static final int UP = 1;

  private final CudaContext context;
  private final long[] streams = new long[2];
  private final @Nullable PinnedChunk[] chunks = new PinnedChunk[4];

  StagingBuffers(CudaContext context) {
    this.context = context;
  }

  /** The chunk that brings a slice's input from the device. */
  PinnedChunk input(long slice) {
    return chunk(DOWN, slice);
  }

  /** The chunk that takes a slice's output to the device. */
  PinnedChunk output(long slice) {
    return chunk(UP, slice);
  }

  /** Waits for the copies under way, which depend on nobody else, and frees everything. */
  void destroy() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      for (long stream : streams) {
        if (stream != 0) {
          cleanup.run(() -> context.synchronize(stream));
          cleanup.run(() -> context.destroyStream(stream));
        }
      }
      for (PinnedChunk chunk : chunks) {
        if (chunk != null) {
          cleanup.run(chunk::destroy);
        }
      }
    }
  }

  private PinnedChunk chunk(int direction, long slice) {
    int index = 2 * direction + (int) (slice & 1);
    PinnedChunk chunk = chunks[index];
    if (chunk == null) {
      if (streams[direction] == 0) {
        streams[direction] = context.newStream();
      }
      chunk = new PinnedChunk(context, streams[direction], direction == UP);
      chunks[index] = chunk;
    }
    return chunk;
  }
}
