package dev.weft.conformance;

import dev.weft.DType;
import dev.weft.Group;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.function.LongFunction;

/** Arena, private, confined, mapped and heap memory. It belongs to the thread that made it. */
public final class HostMemory implements Memory, AutoCloseable {
  private final Arena zeroCopy;
  private final Arena shared = Arena.ofShared();
  private final Arena confined = Arena.ofConfined();
  private final Pool[] pools;

  public HostMemory(Group group) {
    zeroCopy = group.newArena();
    pools =
        new Pool[] {
          new Pool(bytes -> zeroCopy.allocate(bytes, 64)),
          new Pool(bytes -> shared.allocate(bytes, 64)),
          new Pool(this::map),
          new Pool(bytes -> confined.allocate(bytes, 64))
        };
  }

  @Override
  public MemorySegment allocate(int bytes, int origin, boolean shared) {
    return allocate(DType.F32, bytes, origin, shared);
  }

  @Override
  public MemorySegment allocate(DType type, int bytes, int origin, boolean shared) {
    return switch (origin % 6) {
      case 3 -> pools[shared ? 0 : 3].take(bytes);
      case 4 -> MemorySegment.ofArray(new byte[bytes]);
      case 5 -> array(type, bytes).asSlice(0, bytes);
      default -> pools[origin % 6].take(bytes);
    };
  }

  @Override
  public void reset() {
    for (Pool pool : pools) {
      pool.used = 0;
    }
  }

  @Override
  public void close() {
    zeroCopy.close();
    shared.close();
    confined.close();
  }

  private static MemorySegment array(DType type, int bytes) {
    return switch (type) {
      case BOOL, I8, U8, F8_E4M3, F8_E5M2 -> MemorySegment.ofArray(new byte[bytes]);
      case I16, BF16 -> MemorySegment.ofArray(new short[bytes / 2 + 1]);
      case U16, F16 -> MemorySegment.ofArray(new char[bytes / 2 + 1]);
      case I32, U32 -> MemorySegment.ofArray(new int[bytes / 4 + 1]);
      case F32, COMPLEX64 -> MemorySegment.ofArray(new float[bytes / 4 + 1]);
      case I64, U64 -> MemorySegment.ofArray(new long[bytes / 8 + 1]);
      case F64 -> MemorySegment.ofArray(new double[bytes / 8 + 1]);
    };
  }

  private MemorySegment map(long bytes) {
    try (FileChannel file =
        FileChannel.open(
            Files.createTempFile("weft-conformance", ".bin"),
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, shared);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Hands out slices of one block, and moves to a larger block when that is full. */
  private static final class Pool {
    private final LongFunction<MemorySegment> source;
    private MemorySegment block = MemorySegment.NULL;
    private long used;

    Pool(LongFunction<MemorySegment> source) {
      this.source = source;
    }

    MemorySegment take(int bytes) {
      if (used + bytes > block.byteSize()) {
        block = source.apply(Math.max(64 << 10, used + bytes + block.byteSize() / 2));
        used = 0;
      }
      MemorySegment slice = block.asSlice(used, bytes);
      used += (bytes + 63) & -64;
      return slice;
    }
  }
}
