package dev.weft.cuda.driver;

import org.jspecify.annotations.Nullable;

/**
 * What one running call needs to move device memory: in each direction a stream and two chunks,
 * which alternate between being copied and being used.
 */
public final class Stage {
  private static final int DOWN = 0;
  private static final int UP = 1;

  private final Context context;
  private final long[] streams = new long[2];
  private final @Nullable Chunk[] chunks = new Chunk[4];

  Stage(Context context) {
    this.context = context;
  }

  /** The chunk that brings a slice's input from the device. */
  public Chunk input(long slice) {
    return chunk(DOWN, slice);
  }

  /** The chunk that takes a slice's output to the device. */
  public Chunk output(long slice) {
    return chunk(UP, slice);
  }

  /** Waits for the copies under way, which depend on nobody else, and frees everything. */
  void destroy() {
    try (Cleanup cleanup = new Cleanup()) {
      for (long stream : streams) {
        if (stream != 0) {
          cleanup.run(() -> context.synchronize(stream));
          cleanup.run(() -> context.destroyStream(stream));
        }
      }
      for (Chunk chunk : chunks) {
        if (chunk != null) {
          cleanup.run(chunk::destroy);
        }
      }
    }
  }

  private Chunk chunk(int direction, long slice) {
    int index = 2 * direction + (int) (slice & 1);
    Chunk chunk = chunks[index];
    if (chunk == null) {
      if (streams[direction] == 0) {
        streams[direction] = context.newStream();
      }
      chunk = new Chunk(context, streams[direction], direction == UP);
      chunks[index] = chunk;
    }
    return chunk;
  }
}
