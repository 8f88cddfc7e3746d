package dev.weft.train;

import static dev.weft.train.TestModels.model;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.Group;
import dev.weft.WeftException;
import dev.weft.cuda.CudaDevice;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntPredicate;

/** Gradient buckets on whichever CUDA driver loads. They must give the bits that the host gives. */
final class DeviceTraining {
  static final String ON_THE_DOUBLE = "double";
  static final String PASSED = "all passed";

  private static final long[] SIZES = {1500, 1, 0, 333, 2048};

  private DeviceTraining() {}

  public static void main(String[] args) throws Throwable {
    for (Compression compression : List.of(Compression.NONE, Compression.BF16)) {
      for (boolean sharded : new boolean[] {false, true}) {
        List<List<Object>> onHost = train(compression, sharded, _ -> false);
        assertThat(train(compression, sharded, _ -> true)).isEqualTo(onHost);
        assertThat(train(compression, sharded, rank -> rank == 1)).isEqualTo(onHost);
      }
    }
    memoryInTheWrongPlaceIsRefused();
    aLostPeerIsNamedAndEverythingCloses();
    if (List.of(args).contains(ON_THE_DOUBLE)) {
      assertThat(count("double_breaches")).isZero();
      assertThat(count("double_live_objects")).isZero();
    }
    System.out.println(PASSED);
  }

  /** Gives all that each rank saw. The values are small integers, so any order gives one sum. */
  private static List<List<Object>> train(
      Compression compression, boolean sharded, IntPredicate onGpu) {
    return ranks(2)
        .call(
            world -> {
              try (CudaDevice gpu = open(world)) {
                GradientBuckets.Builder model =
                    model(world, SIZES).bucketBytes(1000).compression(compression);
                if (onGpu.test(world.rank())) {
                  model.device(gpu);
                }
                try (ShardedOptimizer optimizer = sharded ? model.buildSharded() : null;
                    GradientBuckets gradients = sharded ? optimizer.gradients() : model.build()) {
                  assertThat(gradients.gradient(0).scope().isAlive())
                      .isEqualTo(!onGpu.test(world.rank()));
                  return steps(world.rank(), gpu, gradients, optimizer);
                }
              }
            });
  }

  private static List<Object> steps(
      int rank, CudaDevice gpu, GradientBuckets gradients, ShardedOptimizer optimizer) {
    List<Object> seen = new ArrayList<>();
    for (int step = 0; step < 3; step++) {
      gradients.zero();
      // In the last step rank 0 has no examples, and its NaN must count for nothing.
      gradients.weigh(step == 2 ? rank : 1 + 2 * rank);
      for (int p = SIZES.length - 1; p >= step; p--) {
        int seed = rank + step + p;
        boolean spoilt = step == 2 && rank == 0;
        float[] values = TestModels.expected(SIZES[p], i -> spoilt ? Double.NaN : i % 7 - seed);
        gpu.copy(MemorySegment.ofArray(values), gradients.gradient(p));
        gradients.ready(p);
      }
      if (step == 1) {
        gradients.await(4);
      }
      gradients.finish();
      assertThat(gradients.allFinite()).isTrue();
      double norm = gradients.clipNorm(10);
      assertThat(norm).isGreaterThan(10);
      // With a residual the squares are no longer exact, and a GPU adds them in another order.
      seen.add((float) norm);
      if (optimizer != null) {
        optimizer.step(shard -> gpu.copy(shard.gradients(), shard.weights()));
      }
      for (int p = 0; p < SIZES.length; p++) {
        seen.add(read(gpu, optimizer == null ? gradients.gradient(p) : optimizer.weights(p)));
      }
    }
    System.out.println("path " + gpu.lastPath());
    return seen;
  }

  private static void memoryInTheWrongPlaceIsRefused() {
    ranks(1)
        .run(
            world -> {
              try (CudaDevice gpu = open(world);
                  Arena onHost = world.newArena();
                  Arena onDevice = gpu.newDeviceArena()) {
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> model(world, 4).allocator(onDevice).build())
                    .withMessageContaining("the builder's device()");
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> model(world, 4).device(gpu).allocator(onHost).build())
                    .withMessageContaining("not that of CUDA device 0");
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> Replicas.check(world, onDevice.allocate(4)))
                    .withMessageContaining("on a GPU; pass a copy");
                MemorySegment kept;
                try (GradientBuckets gradients =
                    model(world, 2).device(gpu).allocator(onDevice).build()) {
                  kept = gradients.gradient(0);
                  gpu.copy(MemorySegment.ofArray(new float[] {3, 4}), kept);
                  gradients.finish();
                  assertThat(gradients.clipNorm(2.5)).isEqualTo(5);
                }
                assertThat(read(gpu, kept)).containsExactly(1.5f, 2f);
              }
            });
  }

  private static void aLostPeerIsNamedAndEverythingCloses() {
    CountDownLatch underWay = new CountDownLatch(1);
    ranks(2)
        .run(
            world -> {
              try (CudaDevice gpu = open(world);
                  GradientBuckets gradients =
                      model(world, SIZES).bucketBytes(1000).device(gpu).build()) {
                // This waits for the zeros, which are queued on the stream.
                assertThat(read(gpu, gradients.gradient(1))).containsExactly(0f);
                if (world.rank() == 1) {
                  underWay.await();
                  return;
                }
                gradients.ready(4);
                gradients.ready(3);
                underWay.countDown();
                assertThatExceptionOfType(WeftException.class)
                    .isThrownBy(gradients::finish)
                    .satisfies(error -> assertThat(error.culprits()).containsExactly(1));
              }
            });
  }

  private static LocalRanks ranks(int count) {
    Path traces = Path.of(System.getenv("WEFT_TRACE_DIR"));
    String library = System.getenv().getOrDefault("WEFT_NCCL_LIBRARY", "");
    return LocalRanks.of(count)
        .with(config -> config.traceDir(traces).set("WEFT_NCCL_LIBRARY", library));
  }

  private static CudaDevice open(Group world) {
    return CudaDevice.open(world.rank() % CudaDevice.count());
  }

  private static List<Float> read(CudaDevice gpu, MemorySegment floats) {
    float[] values = new float[(int) (floats.byteSize() / Float.BYTES)];
    gpu.copy(floats, MemorySegment.ofArray(values));
    List<Float> list = new ArrayList<>();
    for (float value : values) {
      list.add(value);
    }
    return list;
  }

  private static long count(String function) throws Throwable {
    MemorySegment address =
        SymbolLookup.libraryLookup("libcuda.so.1", Arena.global()).find(function).orElseThrow();
    return (long)
        Linker.nativeLinker().downcallHandle(address, FunctionDescriptor.of(JAVA_LONG)).invoke();
  }
}
