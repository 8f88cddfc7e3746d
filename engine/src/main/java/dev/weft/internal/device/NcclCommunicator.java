package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.internal.backend.CommunicatorException;
import dev.weft.internal.device.NcclPlan.Fold;
import dev.weft.internal.device.NcclPlan.Transfer;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking NCCL communicator, with the stream, scratch memory and kernel that its calls use.
 * It retains its GPU's context, because a group may outlive the {@code CudaDevice} of its buffers.
 * One thread at a time may use it, except where a method says otherwise.
 */
final class NcclCommunicator {
  /** How long anybody waits for NCCL to let go of a communicator. */
  static final long RELEASE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final long LEAST_SCRATCH = 1 << 20;
  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  // The header declares these without "void", so they are bound as variadic functions.
  private final Nccl.ncclGroupStart groupStart = Nccl.ncclGroupStart.makeInvoker();
  private final Nccl.ncclGroupEnd groupEnd = Nccl.ncclGroupEnd.makeInvoker();

  private final CudaContext context;
  private final long stream;
  private final CudaEvent tail;
  private final CudaEvent marker;
  private final MemorySegment state = Arena.ofAuto().allocate(JAVA_INT);
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private final CompletableFuture<Void> released = new CompletableFuture<>();

  /** Freeing would wait for the whole GPU, so memory that has been outgrown is kept too. */
  private final List<Long> allocations = new ArrayList<>();

  private MemorySegment handle = MemorySegment.NULL;
  private @Nullable CompletableFuture<FoldKernel> kernel;
  private long scratch;
  private long scratchBytes;
  private String lastFunction = "";
  private boolean streamDestroyed;

  /** Takes over the context, also if it throws. */
  NcclCommunicator(CudaContext context) {
    this.context = context;
    try {
      stream = context.newStream();
    } catch (RuntimeException e) {
      context.release();
      throw e;
    }
    tail = new CudaEvent(context, false);
    marker = new CudaEvent(context, false);
  }

  CudaContext context() {
    return context;
  }

  long stream() {
    return stream;
  }

  /**
   * Returns whether the kernel is loaded. Loading may wait for every kernel on the GPU, so it has a
   * thread of its own, and is not left to the first launch.
   */
  boolean loadKernel() {
    if (kernel == null) {
      Thread.Builder thread = Thread.ofPlatform().daemon().name("weft-nccl-load");
      kernel = CompletableFuture.supplyAsync(() -> new FoldKernel(context), thread::start);
    }
    boolean done = kernel.isDone();
    if (done && kernel.isCompletedExceptionally()) {
      Throwable error = kernel.exceptionNow();
      throw error instanceof RuntimeException known ? known : new IllegalStateException(error);
    }
    return done;
  }

  /** Starts the listener at which the ranks of a new communicator meet, and writes its id. */
  void newId(MemorySegment id) {
    check("ncclGetUniqueId", context.whileCurrent(() -> Nccl.ncclGetUniqueId(id)));
  }

  /** Begins to connect, which has succeeded once {@link #isReady}. */
  void connect(MemorySegment id, int rank, int size) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(ADDRESS);
      MemorySegment config = NcclLibrary.nonblockingConfig(arena);
      int result =
          context.whileCurrent(() -> Nccl.ncclCommInitRankConfig(out, size, id, rank, config));
      handle = out.get(ADDRESS, 0);
      check("ncclCommInitRankConfig", result);
    }
  }

  /**
   * Whether NCCL has finished what it does on the host. Only then are its kernels on the stream,
   * and may it be called again.
   *
   * @throws CommunicatorException for an asynchronous error
   */
  boolean isReady() {
    int result = Nccl.ncclCommGetAsyncError(handle, state);
    return check(lastFunction, result == Nccl.ncclSuccess() ? state.get(JAVA_INT, 0) : result);
  }

  void reserveScratch(long bytes) {
    if (bytes > scratchBytes) {
      long grown = LEAST_SCRATCH;
      while (grown < bytes) {
        grown *= 4;
      }
      scratch = context.allocateDevice(grown);
      scratchBytes = grown;
      allocations.add(scratch);
    }
  }

  /** Starts transfers that proceed together, and returns {@link #isReady}. */
  boolean start(List<Transfer> transfers) {
    String function = transfers.getFirst().kind().function;
    return check(function, context.whileCurrent(() -> group(transfers)));
  }

  void start(Fold fold) {
    Objects.requireNonNull(kernel)
        .resultNow()
        .launch(
            fold.type(),
            fold.op(),
            resolve(fold.source()),
            fold.stride(),
            fold.inputs(),
            resolve(fold.target()),
            fold.count(),
            fold.ranks(),
            stream);
  }

  /** Marks the stream's end, unless the GPU has yet to pass the mark before. */
  boolean tryMark() {
    if (marker.isRecorded() && !marker.isReached()) {
      return false;
    }
    marker.record(stream);
    return true;
  }

  /** Makes another stream wait for all that has been launched here. Any thread may call it. */
  synchronized void holdBack(CudaContext owner, long otherStream) {
    if (!streamDestroyed) {
      tail.record(stream);
      tail.holdBack(owner, otherStream);
    }
  }

  /**
   * Frees everything on a thread of its own, because NCCL may wait for peers and for the GPU.
   *
   * @param inGoodOrder whether to deliver what peers still need, or else to stop the kernels
   */
  void release(boolean inGoodOrder) {
    Thread.ofPlatform().daemon().name("weft-nccl-release").start(() -> free(inGoodOrder));
  }

  /** Completes once nothing that was launched here can touch memory any more. */
  CompletableFuture<Void> stopped() {
    return stopped;
  }

  CompletableFuture<Void> released() {
    return released;
  }

  /** NCCL keeps an open group in the thread, so it is ended whatever happens. */
  private int group(List<Transfer> transfers) {
    if (transfers.size() == 1) {
      return call(transfers.getFirst());
    }
    int result = groupStart.apply();
    if (result != Nccl.ncclSuccess()) {
      return result;
    }
    int ended;
    try {
      for (int i = 0; i < transfers.size() && !isError(result); i++) {
        result = call(transfers.get(i));
      }
    } finally {
      ended = groupEnd.apply();
    }
    return isError(result) ? result : ended;
  }

  private int call(Transfer transfer) {
    MemorySegment in = MemorySegment.ofAddress(resolve(transfer.in()));
    MemorySegment out = MemorySegment.ofAddress(resolve(transfer.out()));
    MemorySegment on = MemorySegment.ofAddress(stream);
    long count = transfer.count();
    int type = transfer.type();
    int op = transfer.op();
    int peer = transfer.peer();
    return switch (transfer.kind()) {
      case ALL_REDUCE -> Nccl.ncclAllReduce(in, out, count, type, op, handle, on);
      case REDUCE_SCATTER -> Nccl.ncclReduceScatter(in, out, count, type, op, handle, on);
      case REDUCE -> Nccl.ncclReduce(in, out, count, type, op, peer, handle, on);
      case ALL_GATHER -> Nccl.ncclAllGather(in, out, count, type, handle, on);
      case BROADCAST -> Nccl.ncclBroadcast(in, out, count, type, peer, handle, on);
      case SEND -> Nccl.ncclSend(in, count, type, peer, handle, on);
      case RECV -> Nccl.ncclRecv(out, count, type, peer, handle, on);
    };
  }

  private long resolve(long address) {
    return address < 0 ? scratch + (address - NcclPlan.SCRATCH) : address;
  }

  /** Returns false for "in progress". */
  private boolean check(String function, int result) {
    lastFunction = function;
    if (isError(result)) {
      throw new CommunicatorException(
          function
              + " failed with "
              + NcclLibrary.describe(result)
              + ". Run with NCCL_DEBUG=WARN for details, or with WEFT_NCCL=0 to do without NCCL");
    }
    return result == Nccl.ncclSuccess();
  }

  private static boolean isError(int result) {
    return result != Nccl.ncclSuccess() && result != Nccl.ncclInProgress();
  }

  private void free(boolean inGoodOrder) {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      if (handle.address() != 0) {
        // The handle is gone after either call, whatever it returns.
        cleanup.run(
            () ->
                context.whileCurrent(
                    () ->
                        inGoodOrder && flush()
                            ? Nccl.ncclCommDestroy(handle)
                            : Nccl.ncclCommAbort(handle)));
      }
      cleanup.run(() -> context.synchronize(stream));
      stopped.complete(null);
      synchronized (this) {
        streamDestroyed = true;
      }
      cleanup.run(() -> context.destroyStream(stream));
      cleanup.run(tail::destroy);
      cleanup.run(marker::destroy);
      allocations.forEach(pointer -> cleanup.run(() -> context.free(pointer)));
      FoldKernel loaded = kernel == null ? null : kernel.exceptionally(_ -> null).join();
      if (loaded != null) {
        cleanup.run(loaded::close);
      }
      cleanup.run(context::release);
    } catch (RuntimeException e) {
      System.getLogger("dev.weft")
          .log(Level.WARNING, "While freeing an NCCL communicator: " + e.getMessage());
    } finally {
      stopped.complete(null);
      released.complete(null);
    }
  }

  /** A send is complete on the GPU before NCCL's threads have put it on the network. */
  private boolean flush() {
    long deadline = System.nanoTime() + RELEASE_NANOS;
    try {
      boolean done = check("ncclCommFinalize", Nccl.ncclCommFinalize(handle));
      for (; !done && System.nanoTime() - deadline < 0; done = isReady()) {
        LockSupport.parkNanos(POLL_NANOS);
      }
      return done;
    } catch (CommunicatorException peerHasGone) {
      return false;
    }
  }
}
