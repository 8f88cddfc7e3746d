package dev.weft.internal.device;

import static java.lang.foreign.MemorySegment.ofAddress;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.internal.memory.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;

/**
 * A device's primary context, and the driver calls that need it. Each call makes it current and
 * then restores what was, so any thread may call, and a virtual one may move between calls. Memory,
 * streams and events are passed as their native values. Whatever frees something goes through a
 * {@link ReleaseQueue}, and so never waits long for a stuck kernel.
 */
final class CudaContext {
  /** The type of memory that the driver does not know. Its own types count from 1. */
  static final long UNKNOWN_MEMORY = 0;

  /** Where the driver reports a popped context, which nobody reads. */
  private static final MemorySegment POPPED = Arena.global().allocate(ADDRESS);

  /** The handle of the context that a thread has {@linkplain #enter entered}, or 0. */
  private static final ThreadLocal<long[]> ENTERED = ThreadLocal.withInitial(() -> new long[1]);

  private final DriverCalls driver;
  private final int device;
  private final MemorySegment handle;
  private final ReleaseQueue releases;

  CudaContext(DriverCalls driver, int ordinal) {
    this.driver = driver;
    int device = driver.device(ordinal);
    this.device = device;
    this.releases = new ReleaseQueue(ordinal);
    this.handle =
        ofAddress(
            driver.longFrom(
                "cuDevicePrimaryCtxRetain",
                out -> CudaDriver.cuDevicePrimaryCtxRetain(out, device)));
  }

  void release() {
    releases.run(
        () ->
            driver.check(
                "cuDevicePrimaryCtxRelease", CudaDriver.cuDevicePrimaryCtxRelease_v2(device)));
  }

  long allocateDevice(long bytes) {
    return make("cuMemAlloc of " + bytes + " bytes", out -> CudaDriver.cuMemAlloc_v2(out, bytes));
  }

  long allocateManaged(long bytes) {
    return make(
        "cuMemAllocManaged of " + bytes + " bytes",
        out -> CudaDriver.cuMemAllocManaged(out, bytes, CudaDriver.CU_MEM_ATTACH_GLOBAL()));
  }

  long allocatePinned(long bytes) {
    int flags = CudaDriver.CU_MEMHOSTALLOC_PORTABLE() | CudaDriver.CU_MEMHOSTALLOC_DEVICEMAP();
    return make(
        "cuMemHostAlloc of " + bytes + " bytes",
        out -> CudaDriver.cuMemHostAlloc(out, bytes, flags));
  }

  void free(long pointer) {
    giveBack("cuMemFree", () -> CudaDriver.cuMemFree_v2(pointer));
  }

  void freePinned(long address) {
    giveBack("cuMemFreeHost", () -> CudaDriver.cuMemFreeHost(ofAddress(address)));
  }

  void register(long address, long bytes) {
    push();
    pop("cuMemHostRegister", hostRegister(address, bytes));
  }

  /** Returns false on a platform that cannot pin memory which the driver did not allocate. */
  boolean tryRegister(long address, long bytes) {
    push();
    int result = hostRegister(address, bytes);
    boolean unsupported =
        result == CudaDriver.CUDA_ERROR_NOT_SUPPORTED()
            || result == CudaDriver.CUDA_ERROR_INVALID_VALUE();
    pop("cuMemHostRegister", unsupported ? CudaDriver.CUDA_SUCCESS() : result);
    return !unsupported;
  }

  void unregister(Region region) {
    // If the addresses were used again first, the driver would take the old pages for the new.
    Runnable unmap = region.keepMapped();
    releases.run(
        () -> {
          try {
            push();
            pop("cuMemHostUnregister", CudaDriver.cuMemHostUnregister(ofAddress(region.address())));
          } finally {
            unmap.run();
          }
        });
  }

  long devicePointerOfPinned(long address) {
    return make(
        "cuMemHostGetDevicePointer",
        out -> CudaDriver.cuMemHostGetDevicePointer_v2(out, ofAddress(address), 0));
  }

  long attribute(long pointer, int attribute) {
    return make(
        "cuPointerGetAttribute", out -> CudaDriver.cuPointerGetAttribute(out, attribute, pointer));
  }

  /** The {@code CUmemorytype} of a pointer, or {@link #UNKNOWN_MEMORY}. */
  long memoryType(long pointer) {
    int attribute = CudaDriver.CU_POINTER_ATTRIBUTE_MEMORY_TYPE();
    return make(
        "cuPointerGetAttribute",
        out -> {
          int result = CudaDriver.cuPointerGetAttribute(out, attribute, pointer);
          return result == CudaDriver.CUDA_ERROR_INVALID_VALUE()
              ? CudaDriver.CUDA_SUCCESS()
              : result;
        });
  }

  /** Where the allocation or mapping that holds a device pointer ends. */
  long endOfMapping(long pointer) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment size = arena.allocate(JAVA_LONG);
      long start =
          make(
              "cuMemGetAddressRange",
              out -> CudaDriver.cuMemGetAddressRange_v2(out, size, pointer));
      return start + size.get(JAVA_LONG, 0);
    }
  }

  void download(long pointer, long pinned, long bytes, long stream) {
    push();
    pop(
        "cuMemcpyDtoHAsync",
        CudaDriver.cuMemcpyDtoHAsync_v2(ofAddress(pinned), pointer, bytes, ofAddress(stream)));
  }

  void upload(long pinned, long pointer, long bytes, long stream) {
    push();
    pop(
        "cuMemcpyHtoDAsync",
        CudaDriver.cuMemcpyHtoDAsync_v2(pointer, ofAddress(pinned), bytes, ofAddress(stream)));
  }

  void zero(long pointer, long bytes, long stream) {
    push();
    pop("cuMemsetD8Async", CudaDriver.cuMemsetD8Async(pointer, (byte) 0, bytes, ofAddress(stream)));
  }

  /** A stream that never waits for the default stream. */
  long newStream() {
    return make(
        "cuStreamCreate",
        out -> CudaDriver.cuStreamCreate(out, CudaDriver.CU_STREAM_NON_BLOCKING()));
  }

  void synchronize(long stream) {
    push();
    pop("cuStreamSynchronize", CudaDriver.cuStreamSynchronize(ofAddress(stream)));
  }

  void destroyStream(long stream) {
    giveBack("cuStreamDestroy", () -> CudaDriver.cuStreamDestroy_v2(ofAddress(stream)));
  }

  long newEvent(boolean timed) {
    int flags = timed ? CudaDriver.CU_EVENT_DEFAULT() : CudaDriver.CU_EVENT_DISABLE_TIMING();
    return make("cuEventCreate", out -> CudaDriver.cuEventCreate(out, flags));
  }

  void record(long event, long stream) {
    push();
    pop("cuEventRecord", CudaDriver.cuEventRecord(ofAddress(event), ofAddress(stream)));
  }

  /** Makes a stream of this context wait for an event of any context. */
  void holdBack(long stream, long event) {
    push();
    pop("cuStreamWaitEvent", CudaDriver.cuStreamWaitEvent(ofAddress(stream), ofAddress(event), 0));
  }

  boolean isReached(long event) {
    push();
    int result = CudaDriver.cuEventQuery(ofAddress(event));
    boolean pending = result == CudaDriver.CUDA_ERROR_NOT_READY();
    pop("cuEventQuery", pending ? CudaDriver.CUDA_SUCCESS() : result);
    return !pending;
  }

  /** The time between two timed events that have been reached. */
  long nanosBetween(long start, long end) {
    long bits =
        make(
            "cuEventElapsedTime",
            out -> CudaDriver.cuEventElapsedTime(out, ofAddress(start), ofAddress(end)));
    return Math.round(Float.intBitsToFloat((int) bits) * 1e6);
  }

  void destroyEvent(long event) {
    giveBack("cuEventDestroy", () -> CudaDriver.cuEventDestroy_v2(ofAddress(event)));
  }

  /** Has the driver compile PTX for this device, and returns the module. */
  long loadModule(String ptx) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocateFrom(ptx);
      return make("cuModuleLoadData", out -> CudaDriver.cuModuleLoadData(out, text));
    }
  }

  /** Finds a module's kernel. A driver that loads kernels lazily loads it now. */
  long function(long module, String name) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocateFrom(name);
      return make(
          "cuModuleGetFunction",
          out -> CudaDriver.cuModuleGetFunction(out, ofAddress(module), text));
    }
  }

  /** Queues a kernel on a grid of one dimension. The driver copies the arguments at once. */
  void launch(long function, int blocks, int threads, MemorySegment arguments, long stream) {
    push();
    pop(
        "cuLaunchKernel",
        CudaDriver.cuLaunchKernel(
            ofAddress(function),
            blocks,
            1,
            1,
            threads,
            1,
            1,
            0,
            ofAddress(stream),
            arguments,
            MemorySegment.NULL));
  }

  void unloadModule(long module) {
    giveBack("cuModuleUnload", () -> CudaDriver.cuModuleUnload(ofAddress(module)));
  }

  /** Calls a library that takes its device from the current context, and returns its result. */
  int whileCurrent(IntSupplier call) {
    push();
    try {
      return call.getAsInt();
    } finally {
      pop("", CudaDriver.CUDA_SUCCESS());
    }
  }

  private void giveBack(String function, IntSupplier call) {
    releases.run(
        () -> {
          push();
          pop(function, call.getAsInt());
        });
  }

  /** Returns a call's one output; one of under 8 bytes fills the low end of a zeroed word. */
  private long make(String function, ToIntFunction<MemorySegment> call) {
    return driver.longFrom(
        function,
        out -> {
          push();
          pop(function, call.applyAsInt(out));
          return CudaDriver.CUDA_SUCCESS();
        });
  }

  private static int hostRegister(long address, long bytes) {
    int flags =
        CudaDriver.CU_MEMHOSTREGISTER_PORTABLE() | CudaDriver.CU_MEMHOSTREGISTER_DEVICEMAP();
    return CudaDriver.cuMemHostRegister_v2(ofAddress(address), bytes, flags);
  }

  /**
   * Keeps the context current until {@link #leave}, which must follow if this returns true. That
   * spares each call a push and a pop. A virtual thread cannot do so, because it may move.
   */
  boolean enter() {
    if (Thread.currentThread().isVirtual() || ENTERED.get()[0] != 0) {
      return false;
    }
    push();
    ENTERED.get()[0] = handle.address();
    return true;
  }

  void leave() {
    ENTERED.get()[0] = 0;
    pop("", CudaDriver.CUDA_SUCCESS());
  }

  private boolean isEntered() {
    return ENTERED.get()[0] == handle.address();
  }

  private void push() {
    if (!isEntered()) {
      driver.check("cuCtxPushCurrent", CudaDriver.cuCtxPushCurrent_v2(handle));
    }
  }

  private void pop(String function, int result) {
    int popped = isEntered() ? CudaDriver.CUDA_SUCCESS() : CudaDriver.cuCtxPopCurrent_v2(POPPED);
    driver.check(function, result);
    driver.check("cuCtxPopCurrent", popped);
  }
}
