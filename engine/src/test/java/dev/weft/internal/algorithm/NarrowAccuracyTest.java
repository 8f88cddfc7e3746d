package dev.weft.internal.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.internal.algorithm.NarrowJob.Form;
import dev.weft.internal.algorithm.NarrowJob.Step;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** narrow types on the real transports. {@link NarrowPathsTest} shows what these jobs reach. */
class NarrowAccuracyTest {
  @ParameterizedTest
  @MethodSource("dev.weft.internal.algorithm.NarrowJob#all")
  void theErrorIsThatOfF32AndOneRounding(NarrowJob job) {
    List<Step> steps = job.steps();
    List<NarrowModel> models =
        steps.stream()
            .map(step -> new NarrowModel(step.type(), step.op(), job.size(), step.seed()))
            .toList();
    List<List<Integer>> digests = job.ranks().call(world -> run(world, steps, models));
    assertThat(digests).as("each rank's all-reduces").containsOnly(digests.getFirst());
  }

  /** Returns digests of the results that every rank gets. */
  private static List<Integer> run(Group world, List<Step> steps, List<NarrowModel> models) {
    List<Integer> digests = new ArrayList<>();
    try (Arena shared = world.newArena();
        Arena own = Arena.ofConfined()) {
      for (int k = 0; k < steps.size(); k++) {
        Step step = steps.get(k);
        Arena arena = step.inArena() ? shared : own;
        byte[] input = models.get(k).input(world.rank(), step.count());
        Result result = call(world, step, arena.allocateFrom(JAVA_BYTE, input), arena);
        byte[] values = result.values().toArray(JAVA_BYTE);
        models.get(k).check(values, result.first(), step + " on rank " + world.rank());
        if (step.form() == Form.ALL_REDUCE || step.form() == Form.BUCKET) {
          digests.add(Arrays.hashCode(values));
        }
      }
    }
    return digests;
  }

  private record Result(MemorySegment values, int first) {}

  private static Result call(Group world, Step step, MemorySegment in, Arena arena) {
    Random random = new Random(step.seed());
    int width = step.type().byteSize();
    long[] counts = counts(step, world.size(), random);
    boolean scatters =
        step.form() == Form.REDUCE_SCATTER || step.form() == Form.UNEVEN_REDUCE_SCATTER;
    int first = scatters ? (int) Arrays.stream(counts, 0, world.rank()).sum() : 0;
    long bytes = width * (scatters ? counts[world.rank()] : step.count());
    MemorySegment out =
        random.nextBoolean() || step.form() == Form.BUCKET
            ? in.asSlice((long) width * first, bytes)
            : arena.allocate(bytes, width);
    switch (step.form()) {
      case ALL_REDUCE -> world.allReduce(in, out, step.type(), step.op());
      case BUCKET -> world.allReduce(cut(in, counts, width), step.type(), step.op());
      case REDUCE_SCATTER -> world.reduceScatter(in, out, step.type(), step.op());
      case UNEVEN_REDUCE_SCATTER -> world.reduceScatter(in, out, counts, step.type(), step.op());
      case REDUCE -> {
        int root = random.nextInt(world.size());
        world.reduce(in, out, step.type(), step.op(), root);
        return new Result(world.rank() == root ? out : MemorySegment.NULL, 0);
      }
    }
    return new Result(out, first);
  }

  /** Equal blocks, or in the uneven forms also empty and long ones. */
  private static long[] counts(Step step, int size, Random random) {
    long[] counts = new long[size];
    Arrays.fill(counts, step.count() / size);
    for (int k = 0; k < size && step.form() != Form.REDUCE_SCATTER; k++) {
      long moved = counts[k] / random.nextInt(1, 4);
      counts[k] -= moved;
      counts[random.nextInt(size)] += moved;
    }
    return counts;
  }

  private static List<MemorySegment> cut(MemorySegment whole, long[] counts, int width) {
    List<MemorySegment> parts = new ArrayList<>();
    long at = 0;
    for (long count : counts) {
      parts.add(whole.asSlice(at, count * width));
      at += count * width;
    }
    return parts;
  }
}
