package dev.weft.jmh;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.Work;
import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.cuda.CudaDevice;
import dev.weft.internal.device.NcclLibrary;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Times an all-reduce of 8 bytes through Weft beside the same call made to NCCL directly, in turns.
 * On the test doubles a kernel takes no time, so the difference is the host time that Weft adds.
 * {@code scripts/compare-nccl-host} runs it.
 */
public final class NcclHostTime {
  private static final int CALLS = 1024;
  private static final int BATCH = 32;
  private static final int WARM_UP_ROUNDS = 120;
  private static final int ROUNDS = 61;

  private final Group world;
  private final MemorySegment data;
  private final MemorySegment state;
  private final MemorySegment stream;
  private final MemorySegment event;
  private final MemorySegment communicator;

  /** Leaves the GPU's context current, as a program that calls NCCL itself would. */
  private NcclHostTime(Group world, MemorySegment data, Arena arena) {
    this.world = world;
    this.data = data;
    state = arena.allocate(JAVA_INT);
    MemorySegment out = arena.allocate(ADDRESS);
    check(CudaDriver.cuDeviceGet(state, world.localRank()));
    check(CudaDriver.cuDevicePrimaryCtxRetain(out, state.get(JAVA_INT, 0)));
    check(CudaDriver.cuCtxPushCurrent_v2(out.get(ADDRESS, 0)));
    check(CudaDriver.cuStreamCreate(out, CudaDriver.CU_STREAM_NON_BLOCKING()));
    stream = out.get(ADDRESS, 0);
    check(CudaDriver.cuEventCreate(out, CudaDriver.CU_EVENT_DISABLE_TIMING()));
    event = out.get(ADDRESS, 0);

    MemorySegment id = arena.allocate(Nccl.NCCL_UNIQUE_ID_BYTES());
    if (world.rank() == 0) {
      check(Nccl.ncclGetUniqueId(id));
    }
    id.copyFrom(MemorySegment.ofArray(world.broadcastBytes(id.toArray(JAVA_BYTE), 0)));
    MemorySegment config = NcclLibrary.nonblockingConfig(arena);
    int result = Nccl.ncclCommInitRankConfig(out, world.size(), id, world.rank(), config);
    communicator = out.get(ADDRESS, 0);
    awaitNccl(result);
  }

  /** Prints a row for blocking calls, and two for asynchronous ones. */
  public static void main(String[] args) {
    try (Group world = Weft.init();
        CudaDevice gpu = CudaDevice.open(world.localRank());
        Arena arena = Arena.ofConfined()) {
      MemorySegment data = gpu.newDeviceArena().allocate(Long.BYTES);
      world.allReduce(data, DType.I64, ReduceOp.SUM);
      if (!gpu.lastPath().equals("nccl")) {
        throw new IllegalStateException("the call was " + gpu.lastPath());
      }
      new NcclHostTime(world, data, arena).compare();
    }
  }

  private void compare() {
    String[] names = {"blocking", "asynchronous, to the end", "asynchronous, in the caller"};
    double[][] direct = new double[names.length][ROUNDS];
    double[][] weft = new double[names.length][ROUNDS];
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      int at = Math.max(round, 0);
      direct[0][at] = time(() -> callNccl(1));
      weft[0][at] = time(this::callBlocking);
      long[] inCaller = new long[2];
      direct[1][at] = time(() -> inCaller[0] = callNccl(BATCH));
      weft[1][at] = time(() -> inCaller[1] = callAsync());
      direct[2][at] = inCaller[0] / 1e3 / CALLS;
      weft[2][at] = inCaller[1] / 1e3 / CALLS;
    }
    for (int row = 0; world.rank() == 0 && row < names.length; row++) {
      double theirs = median(direct[row]);
      double ours = median(weft[row]);
      System.out.printf(
          "%d ranks, %-28s NCCL %5.2f us, Weft %5.2f us, added %5.2f us%n",
          world.size(), names[row] + ":", theirs, ours, ours - theirs);
    }
  }

  /** The microseconds for each call. */
  private double time(Runnable calls) {
    world.barrier();
    long start = System.nanoTime();
    calls.run();
    return (System.nanoTime() - start) / 1e3 / CALLS;
  }

  private void callBlocking() {
    for (int call = 0; call < CALLS; call++) {
      world.allReduce(data, DType.I64, ReduceOp.SUM);
    }
  }

  /** Returns the nanoseconds that making the calls took, without the waits for their ends. */
  private long callAsync() {
    long nanos = 0;
    for (int call = 0; call < CALLS; call += BATCH) {
      long start = System.nanoTime();
      Work last = world.allReduceAsync(data, DType.I64, ReduceOp.SUM);
      for (int i = 1; i < BATCH; i++) {
        last = world.allReduceAsync(data, DType.I64, ReduceOp.SUM);
      }
      nanos += System.nanoTime() - start;
      last.await();
    }
    return nanos;
  }

  /** Likewise, and it waits after every so many calls. */
  private long callNccl(int batch) {
    MemorySegment pointer = MemorySegment.ofAddress(data.address());
    long nanos = 0;
    for (int call = 0; call < CALLS; call += batch) {
      long start = System.nanoTime();
      for (int i = 0; i < batch; i++) {
        awaitNccl(
            Nccl.ncclAllReduce(
                pointer, pointer, 1, Nccl.ncclInt64(), Nccl.ncclSum(), communicator, stream));
      }
      nanos += System.nanoTime() - start;
      check(CudaDriver.cuEventRecord(event, stream));
      int result;
      do {
        result = CudaDriver.cuEventQuery(event);
      } while (result == CudaDriver.CUDA_ERROR_NOT_READY());
      check(result);
    }
    return nanos;
  }

  private void awaitNccl(int first) {
    int result = first;
    while (result == Nccl.ncclInProgress()) {
      check(Nccl.ncclCommGetAsyncError(communicator, state));
      result = state.get(JAVA_INT, 0);
    }
    check(result);
  }

  private static void check(int result) {
    if (result != 0) {
      throw new IllegalStateException("the driver or NCCL failed with " + result);
    }
  }

  private static double median(double[] values) {
    Arrays.sort(values);
    return values[values.length / 2];
  }
}
