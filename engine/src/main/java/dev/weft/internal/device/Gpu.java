package dev.weft.internal.device;

import dev.weft.Work;
import dev.weft.internal.backend.QueuedWork;
import dev.weft.internal.call.DeviceMemory;
import dev.weft.internal.device.DriverArena.Kind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.function.LongToDoubleFunction;

/** An open device, which owns everything made on it; {@code CudaDevice} gives the contracts. */
public final class Gpu {
  static final String NCCL_PATH = "nccl";
  static final String STAGED_PATH = "staged: ";

  private final DriverCalls driver;
  private final int ordinal;
  private final boolean sharesManagedMemory;
  private final CudaContext context;
  private final BlockingCopier copier;
  private final ForeignPointers foreign;
  private final FloatKernels floatKernels;
  private final Deque<GpuCall> idleCalls = new ArrayDeque<>();
  private final Deque<StagingBuffers> idleStaging = new ArrayDeque<>();
  private volatile long stream;
  private volatile String lastPath = "none";
  private long eventStream;
  private int users;
  private boolean closed;

  public Gpu(DriverCalls driver, int ordinal) {
    int count = driver.deviceCount();
    if (ordinal < 0 || ordinal >= count) {
      throw new IllegalArgumentException(
          "There is no GPU " + ordinal + ": this process sees " + count + ", numbered from 0");
    }
    this.driver = driver;
    this.ordinal = ordinal;
    sharesManagedMemory = driver.sharesManagedMemory(ordinal);
    context = new CudaContext(driver, ordinal);
    copier = new BlockingCopier(context);
    foreign = new ForeignPointers(this);
    floatKernels = new FloatKernels(context);
  }

  public int ordinal() {
    return ordinal;
  }

  public Arena newDeviceArena() {
    return newArena(Kind.DEVICE);
  }

  public Arena newPinnedArena() {
    return newArena(Kind.PINNED);
  }

  public Arena newManagedArena() {
    if (!sharesManagedMemory) {
      throw new UnsupportedOperationException(
          "On GPU "
              + ordinal
              + " the CPU cannot touch managed memory while a kernel runs; use device or pinned"
              + " memory");
    }
    return newArena(Kind.MANAGED);
  }

  public synchronized void pin(MemorySegment segment) {
    requireOpen();
    PinnedRegions.pin(this, segment);
  }

  public synchronized MemorySegment wrap(long pointer, long bytes) {
    requireOpen();
    return foreign.wrap(pointer, bytes);
  }

  public synchronized void useStream(long stream) {
    requireOpen();
    this.stream = stream;
  }

  public synchronized long devicePointer(MemorySegment segment) {
    requireOpen();
    return ownMemory(segment).devicePointer(segment);
  }

  private GpuMemory ownMemory(MemorySegment segment) {
    GpuMemory memory = GpuMemory.find(segment);
    if (memory == null || memory.gpu() != this) {
      throw new IllegalArgumentException(
          "The segment is not open memory of this CudaDevice: allocate, wrap or pin it here");
    }
    return memory;
  }

  public void copy(MemorySegment source, MemorySegment target) {
    checkCopy(source, target);
    List<GpuMemory> held = new ArrayList<>();
    enter();
    try {
      for (MemorySegment segment : List.of(source, target)) {
        GpuMemory memory = GpuMemory.find(segment);
        if (memory != null) {
          if (memory.gpu() != this) {
            throw new IllegalArgumentException(
                "A segment belongs to another CudaDevice; copy through host memory");
          }
          memory.acquire();
          held.add(memory);
        }
      }
      context.synchronize(stream);
      copier.copy(source, target);
    } finally {
      held.forEach(GpuMemory::release);
      leave();
    }
  }

  public void scale(MemorySegment floats, double factor) {
    if (floats.isReadOnly()) {
      throw new IllegalArgumentException("The segment is read-only");
    }
    withFloats(
        floats,
        pointer -> {
          floatKernels.scale(pointer, floats.byteSize() / Float.BYTES, factor, stream);
          return 0;
        });
  }

  public double sumOfSquares(MemorySegment floats) {
    long count = floats.byteSize() / Float.BYTES;
    return withFloats(floats, pointer -> floatKernels.sumOfSquares(pointer, count, stream));
  }

  /** Keeps the device and the memory open while an action uses the segment's device pointer. */
  private double withFloats(MemorySegment floats, LongToDoubleFunction action) {
    enter();
    try {
      GpuMemory memory = ownMemory(floats);
      if ((floats.address() | floats.byteSize()) % Float.BYTES != 0) {
        throw new IllegalArgumentException(
            "The address and the size of a segment of F32 must be multiples of 4");
      }
      memory.acquire();
      try {
        return action.applyAsDouble(memory.devicePointer(floats));
      } finally {
        memory.release();
      }
    } finally {
      leave();
    }
  }

  public void streamAwait(Work work) {
    if (!(work instanceof QueuedWork queued)) {
      throw new IllegalArgumentException("Pass a Work that an asynchronous call has returned");
    }
    enter();
    try {
      if (!work.isDone() && queued.call() instanceof NcclCall call && call.holdBack(this)) {
        return;
      }
    } catch (InterruptedException e) {
      // The wait below aborts the group, as it does for any interrupt.
      Thread.currentThread().interrupt();
    } finally {
      leave();
    }
    work.await();
  }

  public String lastPath() {
    return lastPath;
  }

  void notePath(String path) {
    lastPath = path;
  }

  UUID uuid() {
    return driver.uuid(ordinal);
  }

  /** The GPU's context once more, for an owner that may outlive this object. */
  CudaContext retainContext() {
    return new CudaContext(driver, ordinal);
  }

  /** Keeps the device open until the returned call is closed. */
  synchronized GpuCall newCall() {
    enter();
    GpuCall call = idleCalls.pollLast();
    return call == null ? new GpuCall(this) : call;
  }

  public synchronized void close() {
    if (closed) {
      return;
    }
    if (users > 0) {
      throw new IllegalStateException(
          "A call on this GPU's memory is in progress; await it before closing the device");
    }
    closed = true;
    try (DriverCleanup cleanup = new DriverCleanup()) {
      idleCalls.forEach(call -> cleanup.run(call::destroy));
      idleStaging.forEach(staging -> cleanup.run(staging::destroy));
      GpuMemory.ownedBy(this).forEach(memory -> cleanup.run(memory::dispose));
      cleanup.run(copier::close);
      cleanup.run(floatKernels::close);
      if (eventStream != 0) {
        cleanup.run(() -> context.destroyStream(eventStream));
      }
      cleanup.run(context::release);
    }
  }

  CudaContext context() {
    return context;
  }

  BlockingCopier copier() {
    return copier;
  }

  long stream() {
    return stream;
  }

  /** A stream that holds nothing but events, and so reaches each at once. */
  synchronized long eventStream() {
    if (eventStream == 0) {
      eventStream = context.newStream();
    }
    return eventStream;
  }

  boolean sharesManagedMemory() {
    return sharesManagedMemory;
  }

  synchronized void recycle(GpuCall call) {
    idleCalls.addLast(call);
    leave();
  }

  synchronized StagingBuffers takeStaging() {
    StagingBuffers staging = idleStaging.pollLast();
    return staging == null ? new StagingBuffers(context) : staging;
  }

  synchronized void recycle(StagingBuffers staging) {
    idleStaging.addLast(staging);
  }

  private synchronized Arena newArena(Kind kind) {
    requireOpen();
    return DriverArena.open(this, kind);
  }

  private synchronized void enter() {
    requireOpen();
    users++;
  }

  private synchronized void leave() {
    users--;
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The CudaDevice has been closed");
    }
  }

  private static void checkCopy(MemorySegment source, MemorySegment target) {
    if (source.byteSize() != target.byteSize()) {
      throw new IllegalArgumentException(
          "The source has "
              + source.byteSize()
              + " bytes and the target "
              + target.byteSize()
              + "; slice the longer one");
    }
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("The target is read-only");
    }
    if (DeviceMemory.isDeviceOnly(target) && target.asOverlappingSlice(source).isPresent()) {
      throw new IllegalArgumentException("The source and the target overlap on the GPU");
    }
  }
}
