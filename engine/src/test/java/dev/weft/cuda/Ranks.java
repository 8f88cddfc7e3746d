package dev.weft.cuda;

import dev.weft.Group;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Ranks as threads, each with a GPU of its own where there are enough. */
final class Ranks {
  /** What each rank does. */
  interface Body {
    void run(Rank rank) throws Exception;
  }

  /** One rank's group, GPU and device arena. */
  record Rank(Group world, CudaDevice gpu, Arena deviceArena) {
    int number() {
      return world.rank();
    }

    MemorySegment onDevice(byte[] content) {
      MemorySegment segment = deviceArena.allocate(content.length);
      gpu.copy(MemorySegment.ofArray(content), segment);
      return segment;
    }

    byte[] read(MemorySegment segment) {
      return MemoryKind.read(gpu, segment);
    }
  }

  private Ranks() {}

  static void run(LocalRanks ranks, Body body) {
    ranks.run(
        world -> {
          try (CudaDevice gpu = CudaDevice.open(world.rank() % CudaDevice.count())) {
            body.run(new Rank(world, gpu, gpu.newDeviceArena()));
          }
        });
  }

  static byte[] filled(int bytes, int value) {
    byte[] content = new byte[bytes];
    Arrays.fill(content, (byte) value);
    return content;
  }

  /** Bytes that differ by seed and by position, also between slices. Two add without a carry. */
  static byte[] pattern(int bytes, int seed) {
    byte[] content = new byte[bytes];
    for (int i = 0; i < bytes; i++) {
      content[i] = (byte) (((i + 7919 * seed) * 0x9e3779b1) >>> 25);
    }
    return content;
  }
}
