package dev.weft.jmh.compare;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.cuda.CudaDevice;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The Weft side of the comparison with NCCL. A task's figure is the slowest rank's mean time for
 * blocking sums that follow one another.
 */
public final class GpuWorker {
  private static final double BATCH_SECONDS = 0.02;
  private static final int LEAST_CALLS = 7;
  private static final int MOST_CALLS = 200_000;
  private static final int PERIOD = 61;

  /** The first task also pays for compiling all that the tasks have in common. */
  private static final int FIRST_WARM_UP_FACTOR = 10;

  private final Group world;
  private final CudaDevice gpu;

  private GpuWorker(Group world, CudaDevice gpu) {
    this.world = world;
    this.gpu = gpu;
  }

  /** Takes the milliseconds to warm up and to time, and tasks. */
  public static void main(String[] args) {
    double warmSeconds = Double.parseDouble(args[0]) / 1e3;
    double timedSeconds = Double.parseDouble(args[1]) / 1e3;
    try (Group world = Weft.init();
        CudaDevice gpu = CudaDevice.open(world.rank())) {
      GpuWorker worker = new GpuWorker(world, gpu);
      worker.print("version Weft on Java " + Runtime.version());
      for (int i = 2; i < args.length; i++) {
        double warm = i == 2 ? FIRST_WARM_UP_FACTOR * warmSeconds : warmSeconds;
        worker.measure(Task.parse(args[i]), warm, timedSeconds);
      }
    }
  }

  private void measure(Task task, double warmSeconds, double timedSeconds) {
    try (Arena onHost = Arena.ofConfined();
        Arena onDevice = gpu.newDeviceArena()) {
      long count = task.bytes() / Float.BYTES;
      MemorySegment host = onHost.allocate(JAVA_FLOAT, count);
      MemorySegment in = onDevice.allocate(JAVA_FLOAT, count);
      MemorySegment out = onDevice.allocate(JAVA_FLOAT, count);
      for (long i = 0; i < count; i++) {
        host.setAtIndex(JAVA_FLOAT, i, (float) (i % PERIOD + 1 + world.rank()));
      }
      gpu.copy(host, in);
      // This one makes the connections.
      batch(in, out, 1);
      double each = batch(in, out, 1);
      for (double spent = 0; spent < warmSeconds; ) {
        int calls = callsFor(BATCH_SECONDS, each, 1);
        each = batch(in, out, calls);
        spent += each * calls;
      }
      gpu.scale(out, 0);
      each = batch(in, out, callsFor(timedSeconds, each, LEAST_CALLS));
      gpu.copy(out, host);
      print("result " + task.text() + " wrong=" + countWrong(host) + " us=" + each * 1e6);
    }
  }

  /** Returns the slowest rank's seconds for one call. */
  private double batch(MemorySegment in, MemorySegment out, int calls) {
    world.barrier();
    long start = System.nanoTime();
    for (int i = 0; i < calls; i++) {
      world.allReduce(in, out, DType.F32, ReduceOp.SUM);
    }
    return world.allReduce(System.nanoTime() - start, ReduceOp.MAX) / 1e9 / calls;
  }

  private long countWrong(MemorySegment sums) {
    long ranks = world.size();
    long wrong = 0;
    for (long i = 0; i < sums.byteSize() / Float.BYTES; i++) {
      float expected = (float) ((i % PERIOD + 1) * ranks + ranks * (ranks - 1) / 2);
      wrong += sums.getAtIndex(JAVA_FLOAT, i) == expected ? 0 : 1;
    }
    return world.allReduce(wrong, ReduceOp.SUM);
  }

  private static int callsFor(double seconds, double each, int least) {
    return Math.clamp((long) (seconds / each), least, MOST_CALLS);
  }

  private void print(String line) {
    if (world.rank() == 0) {
      System.out.println(line);
    }
  }
}
