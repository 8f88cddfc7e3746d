package dev.weft.cuda;

import dev.weft.Group;
import dev.weft.Work;
import dev.weft.internal.device.DriverCalls;
import dev.weft.internal.device.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * One GPU, and the stream on which the caller works. The segments that it gives, and their slices,
 * are buffers for every call of a {@link Group}; other ranks may use any other kind of memory.
 *
 * <p><b>Order.</b> A call on such a segment reads it only after the work that was on the
 * {@linkplain #useStream stream} when the call was made. Once the call is done, its result is in
 * place for every stream.
 *
 * <p><b>Threads.</b> Any thread may use the device and its arenas. It works in the device's primary
 * context, which the CUDA runtime and frameworks share, and leaves the thread's current context as
 * it found it. An error of the driver is a {@link CudaException}.
 */
public final class CudaDevice implements AutoCloseable {
  private static final DriverCalls DRIVER = new DriverCalls(CudaException::new);

  private final Gpu gpu;

  private CudaDevice(Gpu gpu) {
    this.gpu = gpu;
  }

  /** {@return the number of usable GPUs; 0 also without a driver, and {@link #open} tells why} */
  public static int count() {
    try {
      return DRIVER.deviceCount();
    } catch (CudaException e) {
      return 0;
    }
  }

  /**
   * Opens a GPU. It may be opened several times, for several ranks or streams.
   *
   * @param ordinal the GPU's number among those that this process sees, from 0
   * @return the device, which the caller closes
   * @throws CudaException if there is no working driver
   * @throws IllegalArgumentException if there is no such GPU
   */
  public static CudaDevice open(int ordinal) {
    return new CudaDevice(new Gpu(DRIVER, ordinal));
  }

  /** {@return the GPU's number among those that this process sees} */
  public int ordinal() {
    return gpu.ordinal();
  }

  /**
   * Opens an arena of zeroed memory on the GPU. A segment's address is its device pointer. It has a
   * size and can be sliced, but its scope is never alive, so that any access from Java throws
   * {@link IllegalStateException}; use {@link #copy}.
   *
   * @return the arena; closing it during a call on its memory is an {@link IllegalStateException}
   */
  public Arena newDeviceArena() {
    return gpu.newDeviceArena();
  }

  /**
   * Opens an arena of zeroed managed memory, whose pages follow whichever of CPU and GPU uses them.
   *
   * @return the arena; closing it during a call on its memory is an {@link IllegalStateException}
   * @throws UnsupportedOperationException where touching such memory while a kernel runs would
   *     crash the process, as on Windows, WSL and GPUs before Pascal
   */
  public Arena newManagedArena() {
    return gpu.newManagedArena();
  }

  /**
   * Opens an arena of zeroed, page-locked host memory that is mapped to the GPU.
   *
   * @return the arena; closing it during a call on its memory is an {@link IllegalStateException}
   */
  public Arena newPinnedArena() {
    return gpu.newPinnedArena();
  }

  /**
   * Page-locks memory from {@link Group#newArena()} and maps it to the GPU, so that GPU, peers and
   * network card share its pages, until its arena or this device is closed. From now on, calls on
   * any segment of that arena are ordered after the stream.
   *
   * <p>A failed call may put new pages under its buffers. They are pinned again, but device
   * pointers into the arena must then be fetched anew.
   *
   * @param segment memory from {@link Group#newArena()}; pinning it again is harmless
   * @throws IllegalArgumentException if it is other memory, or another device pinned its arena
   */
  public void pin(MemorySegment segment) {
    gpu.pin(required(segment, "the segment"));
  }

  /**
   * Makes a segment of memory that another framework allocated, and keeps owning. The segment
   * behaves as one from the arena for its kind of memory, until this device is closed.
   *
   * @param pointer a {@code CUdeviceptr} to memory on this GPU, or to managed or pinned memory
   * @param bytes the length, within the allocation
   * @return the segment, which must not be used once the owner has freed the memory
   * @throws IllegalArgumentException if the driver knows no such memory on this GPU
   */
  public MemorySegment wrap(long pointer, long bytes) {
    return gpu.wrap(pointer, bytes);
  }

  /**
   * Sets the stream after which later calls and copies are ordered, for all threads.
   *
   * @param stream a {@code CUstream} or {@code cudaStream_t} of this GPU's primary context that
   *     stays valid while it is set; 0, the initial value, is the default stream
   */
  public void useStream(long stream) {
    gpu.useStream(stream);
  }

  /**
   * Orders later work on the {@linkplain #useStream stream} after a call, as {@link Work#await}
   * would. If the call runs through NCCL, this waits only until all ranks have made it and it is on
   * the GPU. For any other call it waits until that is done.
   *
   * <p>The call may still fail, and the stream then goes on with an undefined output. So await the
   * work as well, before the result is trusted or the buffers are freed.
   *
   * @param work of an asynchronous call of any group
   * @throws dev.weft.WeftException if the call is known to have failed
   */
  public void streamAwait(Work work) {
    gpu.streamAwait(work);
  }

  /**
   * Tells how the latest call on this device's device memory ran.
   *
   * @return {@code "nccl"}, or {@code "staged: "} and the reason, or {@code "none"} before any call
   */
  public String lastPath() {
    return gpu.lastPath();
  }

  /**
   * Gives the pointer to pass to a kernel.
   *
   * @param segment memory from this device, or pinned by it
   * @return the {@code CUdeviceptr} of the segment's first byte
   * @throws IllegalArgumentException if it is other memory
   */
  public long devicePointer(MemorySegment segment) {
    return gpu.devicePointer(required(segment, "the segment"));
  }

  /**
   * Waits for the stream, then copies between segments of any kind and waits for the copy.
   *
   * @param source the bytes to copy
   * @param target as long as {@code source}; on the GPU, apart from it
   */
  public void copy(MemorySegment source, MemorySegment target) {
    gpu.copy(required(source, "the source"), required(target, "the target"));
  }

  /**
   * Queues a kernel on the stream that multiplies F32 values by a factor, and does not wait for it.
   * Each product is computed in F64 and then rounded.
   *
   * @param floats memory from this device, or pinned by it, which starts on a multiple of 4 bytes
   * @param factor any number; 0 gives zeros even in place of values that are not finite
   * @throws IllegalArgumentException if it is other memory, or read-only
   */
  public void scale(MemorySegment floats, double factor) {
    gpu.scale(required(floats, "the segment"), factor);
  }

  /**
   * Adds the squares of F32 values on the GPU, after the work that is on the stream, and waits for
   * that. The same values give the same bits on any GPU.
   *
   * @param floats memory from this device, or pinned by it, which starts on a multiple of 4 bytes
   * @return the sum, which is computed in F64 and so is finite exactly if all the values are
   * @throws IllegalArgumentException if it is other memory
   */
  public double sumOfSquares(MemorySegment floats) {
    return gpu.sumOfSquares(required(floats, "the segment"));
  }

  /**
   * Closes the arenas that are still open, unpins what was pinned, and lets go of the GPU.
   * Repeating it is harmless.
   *
   * @throws IllegalStateException if a call on this device's memory is in progress
   */
  @Override
  public void close() {
    gpu.close();
  }

  @Override
  public String toString() {
    return "CUDA device " + gpu.ordinal();
  }

  private static MemorySegment required(MemorySegment segment, String what) {
    if (segment == null) {
      throw new IllegalArgumentException(what + " is null");
    }
    return segment;
  }
}
