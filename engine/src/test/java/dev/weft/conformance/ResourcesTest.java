package dev.weft.conformance;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.conformance.Conformance.require;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.internal.kernel.TestKernels;
import dev.weft.testsupport.ChildJvm;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Leaks, garbage and memory, each measured in a JVM of its own. */
class ResourcesTest {
  private static final long MIB = 1 << 20;

  @Tag("system")
  @ParameterizedTest
  @EnumSource(names = {"SHM", "TCP"})
  void aThousandSplitsLeakNothing(Wiring wiring) {
    assertThat(ChildJvm.of(Splits.class, wiring.name()).flags("-Xmx48m").run().succeeded())
        .contains("after:");
  }

  /** The first compiler removes no allocation, so the result does not depend on what it inlines. */
  @Tag("system")
  @ParameterizedTest
  @CsvSource({"SHM, 2", "HOSTS, 3"})
  void blockingCallsMakeNoGarbage(Wiring wiring, String size) {
    assertThat(ChildJvm.of(Garbage.class, wiring.name(), size).run().succeeded())
        .contains("no garbage");
  }

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({"SHM, 2", "SHM, 4", "SHM, 9", "TCP, 2", "TCP, 4"})
  void norDoTheyWithVectorKernels(Wiring wiring, String size) {
    ChildJvm jvm =
        ChildJvm.of(Garbage.class, wiring.name(), size)
            .withOptimizingCompiler()
            .flags("--add-modules=jdk.incubator.vector");
    assertThat(jvm.run().succeeded()).contains("no garbage");
  }

  @Tag("system")
  @ParameterizedTest
  @EnumSource(names = {"SHM", "TCP"})
  void memoryIsBoundedAtEightRanks(Wiring wiring) {
    ChildJvm jvm =
        ChildJvm.of(Footprint.class, wiring.name())
            .flags("-XX:NativeMemoryTracking=summary", "-Xmx32m", "-XX:MaxDirectMemorySize=1g");
    assertThat(jvm.run().succeeded()).contains("KiB per rank");
  }

  @Tag("system")
  @ParameterizedTest
  @ValueSource(strings = {"blocking", "async"})
  void aFirstCallOnAFullHeapFailsTheGroup(String form) {
    assertThat(ChildJvm.of(FullHeap.class, form).flags("-Xmx24m").run().succeeded())
        .contains("ran out of heap");
  }

  static final class FullHeap {
    private static Object[] filler;

    private FullHeap() {}

    public static void main(String[] args) {
      boolean async = args[0].equals("async");
      List<MemorySegment> bucket = List.of(Arena.global().allocate(64));
      DType type = F32;
      ReduceOp op = SUM;
      WeftException failure = new WeftException("the call succeeded", List.of());
      try (Group world = Weft.init()) {
        fillHeap();
        if (async) {
          world.allReduceAsync(bucket, type, op).await();
        } else {
          world.allReduce(bucket, type, op);
        }
      } catch (WeftException e) {
        failure = e;
      }
      filler = null;
      System.out.println(failure.getMessage());
    }

    private static void fillHeap() {
      int length = 1 << 16;
      while (length > 0) {
        try {
          Object[] more = new Object[length];
          more[0] = filler;
          filler = more;
        } catch (OutOfMemoryError full) {
          length /= 2;
        }
      }
    }
  }

  static final class Splits {
    /** A leak of one thing in each round would be ten times this. */
    private static final int SLACK = 100;

    private Splits() {}

    public static void main(String[] args) {
      Wiring.valueOf(args[0])
          .ranks(2)
          .run(
              world -> {
                rounds(world, 10);
                Census before = Census.take();
                rounds(world, 1000);
                long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(2);
                // Threads and sockets end a little after close returns.
                while (!Census.take().isWithin(SLACK, before)) {
                  require(System.nanoTime() < deadline, before + " grew to " + Census.take());
                  Thread.sleep(50);
                }
                System.out.println("before: " + before + ", after: " + Census.take());
                world.barrier();
              });
    }

    private static void rounds(Group world, int count) {
      MemorySegment data = Arena.ofAuto().allocate(64);
      for (int round = 0; round < count; round++) {
        try (Group part = world.split(0, round % 2 == 0 ? 0 : -world.rank())) {
          part.allReduceAsync(data, F32, SUM).await();
          part.sendRecv(data.asSlice(0, 8), 1 - part.rank(), data.asSlice(8, 8), 1 - part.rank());
        }
      }
    }
  }

  static final class Garbage {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final int CALLS = 30;
    private static final int MOST_TRIES = 1000;

    private Garbage() {}

    public static void main(String[] args) throws InterruptedException {
      TestKernels.awaitWarm(F32, SUM);
      Wiring.valueOf(args[0])
          .ranks(Integer.parseInt(args[1]))
          .run(
              world -> {
                try (Arena zeroCopy = world.newArena();
                    Arena own = Arena.ofConfined()) {
                  for (int block : new int[] {8, 1024, 100_000}) {
                    int bytes = block * world.size();
                    measure(world, "arena", zeroCopy.allocate(bytes), zeroCopy.allocate(bytes));
                    measure(world, "native", own.allocate(bytes), own.allocate(bytes));
                    measure(
                        world,
                        "heap",
                        MemorySegment.ofArray(new float[bytes / 4]),
                        MemorySegment.ofArray(new float[bytes / 4]));
                  }
                }
              });
      System.out.println("no garbage");
    }

    private static void measure(Group world, String origin, MemorySegment in, MemorySegment out) {
      MemorySegment block = out.asSlice(0, out.byteSize() / world.size());
      MemorySegment halves =
          in.isNative() ? in : MemorySegment.ofArray(new short[(int) in.byteSize() / 2]);
      int next = (world.rank() + 1) % world.size();
      int previous = (world.rank() + world.size() - 1) % world.size();
      Group view = world.labelled("kept").withTimeout(Duration.ofHours(1));
      long half = block.byteSize() / 8 * 4;
      List<MemorySegment> blocks = List.of(block.asSlice(0, half), block.asSlice(half));
      List<MemorySegment> wholes =
          List.of(in.asSlice(0, half * world.size()), in.asSlice(half * world.size()));
      List<Runnable> calls =
          List.of(
              world::barrier,
              () -> world.allReduce(in, F32, SUM),
              () -> world.allReduce(in, out, F32, SUM),
              () -> world.reduceScatter(in, block, F32, SUM),
              () -> world.reduce(in, out, F32, SUM, 0),
              () -> world.allReduce(halves, DType.BF16, ReduceOp.AVG),
              () -> world.reduce(halves, halves, DType.BF16, SUM, 0),
              () -> world.allGather(block, in),
              () -> world.broadcast(in, 1),
              () -> world.gather(block, in, 0),
              () -> world.scatter(in, block, 0),
              () -> world.allToAll(in, out),
              () -> view.allReduce(in, F32, SUM),
              () -> view.reduceScatter(wholes, blocks, F32, SUM),
              () -> world.allGather(blocks, wholes),
              () -> world.broadcast(wholes, 0),
              () -> view.sendRecv(in, next, out, previous),
              () -> world.sendRecv(in, next, out, previous));
      for (Runnable call : calls) {
        // Linking and first uses allocate, so one clean run is the proof. An object has 16 bytes.
        long garbage = Long.MAX_VALUE;
        for (int tries = 0; garbage >= 16 * CALLS; tries++) {
          if (tries == MOST_TRIES) {
            throw new AssertionError(
                "call %d on %d %s bytes makes %d bytes of garbage"
                    .formatted(calls.indexOf(call), in.byteSize(), origin, garbage / CALLS));
          }
          long before = THREADS.getCurrentThreadAllocatedBytes();
          for (int k = 0; k < CALLS; k++) {
            call.run();
          }
          garbage =
              world.allReduce(THREADS.getCurrentThreadAllocatedBytes() - before, ReduceOp.MAX);
        }
      }
    }
  }

  static final class Footprint {
    private static final int RANKS = 8;
    private static final long LARGEST = 27 * MIB;

    private Footprint() {}

    public static void main(String[] args) throws Exception {
      List<MemorySegment> buffers = new ArrayList<>();
      for (int k = 0; k < 2 * RANKS; k++) {
        buffers.add(Arena.global().allocate(LARGEST));
      }
      long users = Census.offHeapBytes();
      CyclicBarrier idle = new CyclicBarrier(RANKS);
      Wiring.valueOf(args[0])
          .ranks(RANKS)
          .run(
              world -> {
                long first = 0;
                for (long bytes : new long[] {LARGEST / 3, LARGEST}) {
                  exercise(
                      world,
                      buffers.get(world.rank()).asSlice(0, bytes),
                      buffers.get(RANKS + world.rank()).asSlice(0, bytes));
                  idle.await(4, TimeUnit.MINUTES);
                  if (world.rank() == 0) {
                    long perRank = (Census.offHeapBytes() - users) / RANKS;
                    first = first == 0 ? perRank : first;
                    System.out.println(bytes / MIB + " MiB: " + perRank / 1024 + " KiB per rank");
                    require(
                        perRank > 0 && perRank <= 16 * MIB,
                        "each rank holds " + perRank + " bytes");
                    require(
                        perRank <= first + MIB,
                        "memory per rank grew from " + first + " to " + perRank);
                  }
                  world.barrier();
                }
              });
    }

    private static void exercise(Group world, MemorySegment in, MemorySegment out) {
      MemorySegment block = out.asSlice(0, out.byteSize() / RANKS);
      world.allReduce(in, DType.I64, SUM);
      world.reduceScatter(in, block, DType.I64, SUM);
      world.allGather(block, in);
      world.broadcast(in, 3);
      world.allToAll(in, out);
      for (int distance = 1; distance < RANKS; distance++) {
        world.sendRecv(
            in.asSlice(0, block.byteSize()),
            (world.rank() + distance) % RANKS,
            block,
            (world.rank() + RANKS - distance) % RANKS);
      }
    }
  }
}
