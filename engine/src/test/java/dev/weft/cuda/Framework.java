package dev.weft.cuda;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.bindings.generated.cuda.CudaDriver;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;

/** Plays another framework on a GPU: it has its own stream and memory, straight from the driver. */
final class Framework implements AutoCloseable {
  private final int device;
  private final MemorySegment context;
  private final long stream;
  private final List<Long> allocations = new ArrayList<>();

  Framework(int ordinal) {
    assertThat(CudaDriver.cuInit(0)).isZero();
    device = (int) result(out -> CudaDriver.cuDeviceGet(out, ordinal));
    context = ofAddress(result(out -> CudaDriver.cuDevicePrimaryCtxRetain(out, device)));
    stream = make(out -> CudaDriver.cuStreamCreate(out, CudaDriver.CU_STREAM_NON_BLOCKING()));
  }

  long stream() {
    return stream;
  }

  long allocate(long bytes) {
    allocations.add(make(out -> CudaDriver.cuMemAlloc_v2(out, bytes)));
    return allocations.getLast();
  }

  /** Takes on the freeing of device memory. */
  void adopt(long pointer) {
    allocations.add(pointer);
  }

  /** Queues a copy to the host, and returns the driver's result. */
  int download(long pointer, MemorySegment host) {
    return statusInContext(
        () -> CudaDriver.cuMemcpyDtoHAsync_v2(host, pointer, host.byteSize(), ofAddress(stream)));
  }

  /** Queues a fill, as a kernel would be queued, and does not wait for it. */
  void fillLater(long pointer, int value, long bytes) {
    inContext(() -> CudaDriver.cuMemsetD8Async(pointer, (byte) value, bytes, ofAddress(stream)));
  }

  @Override
  public void close() {
    inContext(() -> CudaDriver.cuStreamDestroy_v2(ofAddress(stream)));
    allocations.forEach(pointer -> inContext(() -> CudaDriver.cuMemFree_v2(pointer)));
    assertThat(CudaDriver.cuDevicePrimaryCtxRelease_v2(device)).isZero();
  }

  private long make(ToIntFunction<MemorySegment> call) {
    return result(
        out -> {
          inContext(() -> call.applyAsInt(out));
          return 0;
        });
  }

  private void inContext(IntSupplier call) {
    assertThat(statusInContext(call)).isZero();
  }

  private int statusInContext(IntSupplier call) {
    assertThat(CudaDriver.cuCtxPushCurrent_v2(context)).isZero();
    int status = call.getAsInt();
    assertThat(result(CudaDriver::cuCtxPopCurrent_v2)).isEqualTo(context.address());
    return status;
  }

  private static long result(ToIntFunction<MemorySegment> call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_LONG);
      assertThat(call.applyAsInt(out)).isZero();
      return out.get(JAVA_LONG, 0);
    }
  }
}
