package dev.weft.internal.algorithm;

import static dev.weft.internal.call.Operation.ALL_REDUCE;
import static dev.weft.internal.call.Operation.REDUCE;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER_UNEVEN;
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.MemorySegment.ofArray;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.kernel.SerialFold;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Reductions on odd layouts, over links so narrow that every slot of scratch has to wait. */
class TreePipelineTest {
  private static final int PERIOD = 251;

  /** Most have more partial results than a rank may have under way. The last has two slices. */
  @ParameterizedTest
  @CsvSource({
    "aaab,   false, BF16,    3000000",
    "abaaaa, false, F8_E5M2, 1500000",
    "aabc,   true,  F32,     1500000",
    "abc,    true,  F32,     600000",
    "abac,   false, F32,     2200000",
  })
  void longCallsUseTheirSlotsAgain(String layout, boolean reproducible, DType type, int count)
      throws InterruptedException {
    check(layout, reproducible, type, count, new Random(count));
  }

  static IntStream fewSeeds() {
    return IntStream.range(0, 12);
  }

  @ParameterizedTest
  @MethodSource("fewSeeds")
  void anyLayoutGivesTheSerialResult(int seed) throws InterruptedException {
    Random random = new Random(1_000_003L * seed);
    boolean reproducible = random.nextBoolean();
    int hosts = seed % 8 == 7 ? 18 : random.nextInt(2, 5);
    int[] ranks =
        IntStream.concat(IntStream.range(0, hosts), random.ints(random.nextInt(1, 9), 0, hosts))
            .toArray();
    if (random.nextInt(3) > 0) {
      Arrays.sort(ranks);
    }
    StringBuilder layout = new StringBuilder();
    IntStream.of(ranks).forEach(host -> layout.append((char) ('a' + host)));
    DType type = new DType[] {DType.F32, DType.BF16, DType.F8_E5M2}[seed % 3];
    int bytes = random.nextInt(60_000, 400_000);
    check(layout.toString(), reproducible, type, bytes / type.byteSize(), random);
  }

  @Tag("slow")
  @ParameterizedTest
  @MethodSource
  void manyMoreLayouts(int seed) throws InterruptedException {
    anyLayoutGivesTheSerialResult(seed);
  }

  static IntStream manyMoreLayouts() {
    return IntStream.range(12, 400);
  }

  /** In rank order the values are so far apart that any other order shows. Otherwise none does. */
  private static void check(
      String layout, boolean reproducible, DType type, int count, Random random)
      throws InterruptedException {
    int size = layout.length();
    int width = type.byteSize();
    long[][] inputs = new long[size][PERIOD];
    long[] averages = new long[PERIOD];
    for (int i = 0; i < PERIOD; i++) {
      float sum = 0;
      for (long[] input : inputs) {
        int exponent = reproducible && random.nextBoolean() ? 13 : -12;
        double value = random.nextInt(1, 4) * (random.nextBoolean() ? 1 : -1);
        input[i] = SerialFold.bits(type, Math.scalb(value, reproducible ? exponent : 0));
        sum += (float) SerialFold.value(type, input[i]);
      }
      averages[i] = SerialFold.bits(type, sum / size);
    }
    byte[] expected = repeated(averages, width, count);
    int root = random.nextInt(size);
    int[] cuts = random.ints(size + 1, 0, count).sorted().toArray();
    cuts[0] = 0;
    cuts[size] = count;
    long[] counts = IntStream.range(0, size).mapToLong(r -> cuts[r + 1] - cuts[r]).toArray();
    Simulation.of(layout, reproducible)
        .run(
            (rank, run) -> {
              byte[] in = repeated(inputs[rank], width, count);
              byte[] out = new byte[rank == root ? in.length : 0];
              MemorySegment data = ofArray(in);
              run.accept(
                  new CallArguments()
                      .of(REDUCE, data, rank == root ? ofArray(out) : NULL)
                      .reducing(type, ReduceOp.AVG)
                      .rootedAt(root));
              assertArrayEquals(Arrays.copyOf(expected, out.length), out, layout);

              byte[] own = new byte[(int) counts[rank] * width];
              run.accept(
                  new CallArguments()
                      .of(REDUCE_SCATTER_UNEVEN, data, ofArray(own))
                      .reducing(type, ReduceOp.AVG)
                      .withInCounts(counts));
              assertArrayEquals(
                  Arrays.copyOfRange(expected, cuts[rank] * width, cuts[rank + 1] * width),
                  own,
                  layout);

              run.accept(
                  new CallArguments().of(ALL_REDUCE, data, data).reducing(type, ReduceOp.AVG));
              assertArrayEquals(expected, in, layout);
            });
  }

  private static byte[] repeated(long[] period, int width, int count) {
    byte[] values = new byte[count * width];
    for (int i = 0; i < count; i++) {
      SerialFold.write(values, i * width, width, period[i % PERIOD]);
    }
    return values;
  }
}
