package dev.weft.internal.device;

import dev.weft.internal.call.DeviceMemory;
import java.lang.foreign.MemorySegment;

/** Blocking fills and copies of device memory, on a stream of their own, one at a time. */
final class BlockingCopier {
  private static final long BOUNCE_BYTES = 2L << 20;

  private final CudaContext context;
  private long stream;
  private MemorySegment bounce = MemorySegment.NULL;

  BlockingCopier(CudaContext context) {
    this.context = context;
  }

  synchronized void zero(MemorySegment onDevice) {
    context.zero(onDevice.address(), onDevice.byteSize(), stream());
    context.synchronize(stream);
  }

  /** Copies through pinned memory, so that the host side may be any segment, even on the heap. */
  synchronized void copy(MemorySegment source, MemorySegment target) {
    boolean fromDevice = DeviceMemory.isDeviceOnly(source);
    boolean toDevice = DeviceMemory.isDeviceOnly(target);
    if (!fromDevice && !toDevice) {
      target.copyFrom(source);
      return;
    }
    long pinned = bounce().address();
    for (long done = 0; done < source.byteSize(); done += BOUNCE_BYTES) {
      long bytes = Math.min(BOUNCE_BYTES, source.byteSize() - done);
      if (fromDevice) {
        context.download(source.address() + done, pinned, bytes, stream());
      } else {
        MemorySegment.copy(source, done, bounce, 0, bytes);
      }
      if (toDevice) {
        context.upload(pinned, target.address() + done, bytes, stream());
      }
      context.synchronize(stream);
      if (!toDevice) {
        MemorySegment.copy(bounce, 0, target, done, bytes);
      }
    }
  }

  synchronized void close() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      if (stream != 0) {
        cleanup.run(() -> context.destroyStream(stream));
      }
      if (bounce.byteSize() > 0) {
        cleanup.run(() -> context.freePinned(bounce.address()));
      }
    }
  }

  private long stream() {
    if (stream == 0) {
      stream = context.newStream();
    }
    return stream;
  }

  @SuppressWarnings("restricted")
  private MemorySegment bounce() {
    if (bounce.byteSize() == 0) {
      bounce =
          MemorySegment.ofAddress(context.allocatePinned(BOUNCE_BYTES)).reinterpret(BOUNCE_BYTES);
    }
    return bounce;
  }
}
