package dev.weft.cuda;

import dev.weft.conformance.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Gives the conformance suite CUDA buffers of some kinds, and heap buffers too if several. */
final class CudaMemory implements Memory, AutoCloseable {
  private final CudaDevice gpu;
  private final List<Pool> pools = new ArrayList<>();

  CudaMemory(CudaDevice gpu, MemoryKind... kinds) {
    this.gpu = gpu;
    for (MemoryKind kind : kinds) {
      pools.add(new Pool(kind));
    }
  }

  @Override
  public MemorySegment allocate(int bytes, int origin, boolean shared) {
    int choice = pools.size() == 1 ? 0 : origin % (pools.size() + 1);
    return choice < pools.size()
        ? pools.get(choice).take(bytes)
        : MemorySegment.ofArray(new byte[bytes]);
  }

  @Override
  public void reset() {
    pools.forEach(pool -> pool.rest = pool.block);
  }

  @Override
  public void write(MemorySegment buffer, byte[] data) {
    gpu.copy(MemorySegment.ofArray(data), buffer.asSlice(0, data.length));
  }

  @Override
  public byte[] read(MemorySegment buffer) {
    return MemoryKind.read(gpu, buffer);
  }

  @Override
  public void close() {
    pools.forEach(pool -> pool.arena.close());
  }

  private final class Pool {
    final MemoryKind kind;
    final Arena arena;
    MemorySegment block;
    MemorySegment rest;

    Pool(MemoryKind kind) {
      this.kind = kind;
      arena = kind.open(gpu);
      block = kind.allocate(gpu, arena, 1 << 20);
      rest = block;
    }

    MemorySegment take(int bytes) {
      long padded = (bytes + 63L) & -64;
      if (padded > rest.byteSize()) {
        block = kind.allocate(gpu, arena, padded + block.byteSize());
        rest = block;
      }
      MemorySegment buffer = rest.asSlice(0, bytes);
      rest = rest.asSlice(padded);
      return buffer;
    }
  }
}
