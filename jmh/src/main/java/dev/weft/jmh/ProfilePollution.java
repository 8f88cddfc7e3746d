package dev.weft.jmh;

import dev.weft.internal.kernel.CpuReducer;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.List;

/**
 * Uses every kind of memory segment before anything is timed, as a real trainer would. The JIT then
 * cannot specialise the kernels for one kind.
 */
final class ProfilePollution {
  private static final int BYTES = 256;
  private static final int ROUNDS = 20_000;

  private ProfilePollution() {}

  /** Uses native, mapped and heap segments, directly and in a fold that is already selected. */
  static void apply(CpuReducer fold) throws IOException {
    try (Arena confined = Arena.ofConfined();
        Arena shared = Arena.ofShared();
        FileChannel file =
            FileChannel.open(
                Files.createTempFile("weft-jmh", ".bin"),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE)) {
      List<MemorySegment> kinds =
          List.of(
              confined.allocate(BYTES),
              shared.allocate(BYTES),
              file.map(FileChannel.MapMode.READ_WRITE, 0, BYTES, shared),
              MemorySegment.ofArray(new byte[BYTES]),
              MemorySegment.ofArray(new float[BYTES / Float.BYTES]));
      for (int round = 0; round < ROUNDS; round++) {
        MemorySegment a = kinds.get(round % kinds.size());
        MemorySegment b = kinds.get((round / kinds.size()) % kinds.size());
        a.set(ValueLayout.JAVA_INT_UNALIGNED, 0, b.get(ValueLayout.JAVA_INT_UNALIGNED, 4));
        fold.pair(a, 0, b, 0, a, 0, BYTES);
      }
    }
  }
}
