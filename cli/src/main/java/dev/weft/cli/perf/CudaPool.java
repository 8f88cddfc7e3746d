package dev.weft.cli.perf;

import dev.weft.Group;
import dev.weft.cuda.CudaDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** Buffers in CUDA memory. The ranks of a host take its GPUs in turn. */
final class CudaPool implements BufferKind.Pool {
  private final BufferKind kind;
  private final CudaDevice gpu;
  private final Arena arena;

  private CudaPool(BufferKind kind, CudaDevice gpu, Arena arena) {
    this.kind = kind;
    this.gpu = gpu;
    this.arena = arena;
  }

  static BufferKind.Pool open(BufferKind kind, Group group) {
    // With no GPU, opening the first one gives the reason.
    CudaDevice gpu = CudaDevice.open(group.localRank() % Math.max(1, CudaDevice.count()));
    try {
      Arena arena =
          switch (kind) {
            case DEVICE -> gpu.newDeviceArena();
            case MANAGED -> gpu.newManagedArena();
            default -> group.newArena();
          };
      return new CudaPool(kind, gpu, arena);
    } catch (RuntimeException e) {
      gpu.close();
      throw e;
    }
  }

  @Override
  public MemorySegment allocate(long bytes) {
    MemorySegment buffer = arena.allocate(bytes, 4096);
    if (kind == BufferKind.PINNED) {
      gpu.pin(buffer);
    }
    return buffer;
  }

  @Override
  public void copy(MemorySegment from, MemorySegment to) {
    gpu.copy(from, to);
  }

  @Override
  public Optional<String> lastPath() {
    return kind == BufferKind.DEVICE ? Optional.of(gpu.lastPath()) : Optional.empty();
  }

  @Override
  public void close() {
    try {
      arena.close();
    } finally {
      gpu.close();
    }
  }
}
