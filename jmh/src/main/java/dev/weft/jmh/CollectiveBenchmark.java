package dev.weft.jmh;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.BenchmarkKernels;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The collectives on each transport, with ranks as threads. JMH's thread is rank 0, and the others
 * repeat the same call until it stops. With {@code -prof gc}, {@code gc.alloc.rate.norm} is the
 * garbage per call of all ranks together. The verbs transport runs on the emulated fabric.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@State(Scope.Thread)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {KernelBenchmark.NATIVE_ACCESS, KernelBenchmark.VECTORS})
public class CollectiveBenchmark {
  /** The call to time. */
  @Param({"allReduce", "reduceScatter", "allGather", "broadcast", "allToAll", "sendRecv"})
  public String collective = "";

  /** What carries it. */
  @Param({"shm", "tcp", "verbs"})
  public String transport = "";

  /** The size of the larger buffer. */
  @Param({"1024", "1048576"})
  public long bytes;

  /** The number of ranks. */
  @Param("2")
  public int ranks;

  /** Whether buffers come from {@link Group#newArena()}. */
  @Param("true")
  public boolean zeroCopy;

  private final CompletableFuture<Runnable> lent = new CompletableFuture<>();
  private final CompletableFuture<Long> lastCall = new CompletableFuture<>();
  private final CompletableFuture<Void> released = new CompletableFuture<>();
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private final AtomicLong furthest = new AtomicLong();
  private volatile boolean stopping;
  private Runnable call = () -> {};
  private long calls;

  /** Starts the job, and borrows rank 0 from it. */
  @Setup
  public void start() throws InterruptedException {
    BenchmarkKernels.awaitWarm(DType.F32, ReduceOp.SUM);
    LocalRanks job =
        transport.equals("verbs")
            ? EmulatedFabric.mesh(ranks, EmulatedFabric.Profile.RC, 1).ranks()
            : LocalRanks.of(ranks).with(config -> config.transport(transport));
    Thread.ofPlatform().daemon().start(() -> runJob(job));
    call = lent.join();
  }

  /** Brings all ranks to the furthest call that one of them has begun, and ends the job. */
  @TearDown
  public void stop() {
    stopping = true;
    long last = Math.max(calls, furthest.get());
    lastCall.complete(last);
    while (calls < last) {
      call();
    }
    released.complete(null);
    ended.join();
  }

  /** One call on rank 0. */
  @Benchmark
  public void call() {
    call.run();
    calls++;
  }

  private void runJob(LocalRanks job) {
    try {
      job.run(this::runRank);
      ended.complete(null);
    } catch (RuntimeException | Error e) {
      lent.completeExceptionally(e);
      ended.completeExceptionally(e);
    }
  }

  private void runRank(Group world) {
    try (Arena arena = zeroCopy ? world.newArena() : Arena.ofShared()) {
      Runnable once = callOf(world, arena);
      if (world.rank() == 0) {
        lent.complete(once);
        released.join();
      } else {
        follow(once);
      }
      world.barrier();
    }
  }

  private void follow(Runnable once) {
    for (long next = 1; ; next++) {
      if (!stopping) {
        furthest.accumulateAndGet(next, Math::max);
      }
      if (stopping && next > lastCall.join()) {
        return;
      }
      once.run();
    }
  }

  private Runnable callOf(Group world, Arena arena) {
    long each = Math.ceilDiv(bytes, (long) Float.BYTES * ranks) * Float.BYTES;
    MemorySegment in = arena.allocate(each * ranks, 64);
    MemorySegment out = arena.allocate(each * ranks, 64);
    MemorySegment block = out.asSlice(0, each);
    int next = (world.rank() + 1) % ranks;
    int previous = (world.rank() + ranks - 1) % ranks;
    return switch (collective) {
      case "allReduce" -> () -> world.allReduce(in, DType.F32, ReduceOp.SUM);
      case "reduceScatter" -> () -> world.reduceScatter(in, block, DType.F32, ReduceOp.SUM);
      case "allGather" -> () -> world.allGather(block, in);
      case "broadcast" -> () -> world.broadcast(in, ranks - 1);
      case "allToAll" -> () -> world.allToAll(in, out);
      case "sendRecv" -> () -> world.sendRecv(in, next, out, previous);
      default -> throw new IllegalArgumentException("no collective is named " + collective);
    };
  }
}
