package dev.weft.internal.algorithm;

import static dev.weft.internal.call.Operation.ALL_GATHER_UNEVEN;
import static dev.weft.internal.call.Operation.ALL_REDUCE;
import static dev.weft.internal.call.Operation.ALL_TO_ALL;
import static dev.weft.internal.call.Operation.ALL_TO_ALL_UNEVEN;
import static dev.weft.internal.call.Operation.BARRIER;
import static dev.weft.internal.call.Operation.BROADCAST;
import static dev.weft.internal.call.Operation.GATHER;
import static dev.weft.internal.call.Operation.REDUCE;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER_UNEVEN;
import static dev.weft.internal.call.Operation.SCATTER;
import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.MemorySegment.ofArray;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Every algorithm, on wirings and at sizes that are too costly to reach with real transports. */
class AlgorithmsTest {
  private static final int[] COUNTS = {0, 1, 7, 1001, 9_001, 70_001};

  static Stream<Simulation> wirings() {
    return Stream.of(
        Simulation.network(2),
        Simulation.network(5),
        Simulation.network(19),
        new Simulation(3, rank -> 0, false, false),
        new Simulation(9, rank -> 0, false, false),
        new Simulation(11, rank -> rank, false, true),
        new Simulation(6, rank -> rank % 3, false, false),
        new Simulation(7, rank -> rank / 3, false, false),
        Simulation.of("abacaa", false),
        Simulation.of("aabbb", true),
        Simulation.of("abbabbaba", false),
        new Simulation(3, rank -> rank, true, false),
        new Simulation(6, rank -> rank, true, false),
        new Simulation(5, rank -> rank, true, true));
  }

  /** Multiples of the size, so that averages are exact in any order. */
  private static float[] input(int rank, int count, int size) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) size * ((i + 3 * rank) % 101 + rank);
    }
    return values;
  }

  private static float[] average(int count, int size) {
    float[] period = new float[101];
    for (int rank = 0; rank < size; rank++) {
      float[] values = input(rank, period.length, 1);
      for (int i = 0; i < period.length; i++) {
        period[i] += values[i];
      }
    }
    float[] result = new float[count];
    for (int i = 0; i < count; i++) {
      result[i] = period[i % period.length];
    }
    return result;
  }

  private static int[] block(int from, int to, int count) {
    int[] values = new int[count];
    Arrays.setAll(values, i -> 31 * i + 1_000_003 * from + 1009 * to);
    return values;
  }

  private static int[] joined(int size, IntFunction<int[]> blocks) {
    return IntStream.range(0, size).mapToObj(blocks).flatMapToInt(IntStream::of).toArray();
  }

  private static long[] lengths(int size, IntUnaryOperator count, int unit) {
    return IntStream.range(0, size)
        .mapToLong(rank -> (long) unit * count.applyAsInt(rank))
        .toArray();
  }

  @ParameterizedTest
  @MethodSource("wirings")
  void reductionsAverageExactly(Simulation simulation) throws InterruptedException {
    int size = simulation.size();
    simulation.run(
        (rank, run) -> {
          for (int count : new int[] {0, 1, 7, 1001, 9_001, 70_001, 300_001}) {
            float[] expected = average(count, size);
            float[] in = input(rank, count, size);
            float[] out = new float[count];
            run.accept(averaging(new CallArguments().of(ALL_REDUCE, ofArray(in), ofArray(out))));
            assertArrayEquals(expected, out);

            int root = count % size;
            Arrays.fill(out, 0);
            run.accept(
                averaging(
                        new CallArguments()
                            .of(REDUCE, ofArray(in), rank == root ? ofArray(out) : NULL))
                    .rootedAt(root));
            assertArrayEquals(rank == root ? expected : new float[count], out);

            // Rank 1 gets half, and rank 0 nothing, so blocks differ in their numbers of chunks.
            IntUnaryOperator start =
                r -> r <= 1 ? 0 : r == size ? count : count / 2 + count / 2 * (r - 2) / size;
            long[] counts = lengths(size, r -> start.applyAsInt(r + 1) - start.applyAsInt(r), 1);
            float[] own = new float[(int) counts[rank]];
            run.accept(
                averaging(new CallArguments().of(REDUCE_SCATTER_UNEVEN, ofArray(in), ofArray(own)))
                    .withInCounts(counts));
            assertArrayEquals(
                Arrays.copyOfRange(expected, start.applyAsInt(rank), start.applyAsInt(rank + 1)),
                own);

            run.accept(averaging(new CallArguments().of(ALL_REDUCE, ofArray(in), ofArray(in))));
            assertArrayEquals(expected, in);
          }
        });
  }

  @ParameterizedTest
  @MethodSource("wirings")
  void bucketsReduceEveryBuffer(Simulation simulation) throws InterruptedException {
    int size = simulation.size();
    simulation.run(
        (rank, run) -> {
          List<float[]> bucket =
              IntStream.of(3, 0, 500, 20_000, 1, 16_000)
                  .mapToObj(n -> input(rank, n, size))
                  .toList();
          List<MemorySegment> all = bucket.stream().map(a -> ofArray(a)).toList();
          run.accept(
              averaging(new CallArguments().ofBucket(Operation.ALL_REDUCE_BUCKET, all, all)));
          bucket.forEach(result -> assertArrayEquals(average(result.length, size), result));
          run.accept(
              averaging(
                  new CallArguments().ofBucket(Operation.ALL_REDUCE_BUCKET, List.of(), List.of())));
        });
  }

  @ParameterizedTest
  @MethodSource("wirings")
  void bucketsScatterAndGatherEveryBuffer(Simulation simulation) throws InterruptedException {
    int size = simulation.size();
    simulation.run(
        (rank, run) -> {
          int[] counts = {3, 0, 500, 20_000 / size, 1};
          List<float[]> buffers =
              IntStream.of(counts).mapToObj(n -> input(rank, n * size, size)).toList();
          List<MemorySegment> wholes = buffers.stream().map(a -> ofArray(a)).toList();
          List<MemorySegment> blocks =
              IntStream.of(counts).mapToObj(n -> ofArray(new float[n])).toList();
          run.accept(
              averaging(
                  new CallArguments().ofBucket(Operation.REDUCE_SCATTER_BUCKET, wholes, blocks)));
          run.accept(new CallArguments().ofBucket(Operation.ALL_GATHER_BUCKET, blocks, wholes));
          buffers.forEach(result -> assertArrayEquals(average(result.length, size), result));
        });
  }

  @ParameterizedTest
  @MethodSource("wirings")
  void blocksReachTheirPlaces(Simulation simulation) throws InterruptedException {
    int size = simulation.size();
    simulation.run(
        (rank, run) -> {
          for (int whole : COUNTS) {
            int root = whole % size;
            boolean isRoot = rank == root;
            int[] data = isRoot ? block(root, 0, whole) : new int[whole];
            run.accept(
                new CallArguments()
                    .of(BROADCAST, isRoot ? ofArray(data) : NULL, isRoot ? NULL : ofArray(data))
                    .rootedAt(root));
            assertArrayEquals(block(root, 0, whole), data);

            int count = size > 8 ? Math.min(whole, 2000) : whole;
            int[] all = new int[isRoot ? size * count : 0];
            run.accept(
                new CallArguments()
                    .of(GATHER, ofArray(block(rank, 0, count)), ofArray(all))
                    .rootedAt(root));
            assertArrayEquals(joined(isRoot ? size : 0, r -> block(r, 0, count)), all);
            int[] own = new int[count];
            run.accept(new CallArguments().of(SCATTER, ofArray(all), ofArray(own)).rootedAt(root));
            assertArrayEquals(block(rank, 0, count), own);

            int[] expected = joined(size, r -> block(r, 0, count * (r % 3)));
            int[] got = new int[expected.length];
            run.accept(
                new CallArguments()
                    .of(
                        ALL_GATHER_UNEVEN,
                        ofArray(block(rank, 0, count * (rank % 3))),
                        ofArray(got))
                    .withOutCounts(lengths(size, r -> count * (r % 3), 4)));
            assertArrayEquals(expected, got);

            IntUnaryOperator sent = to -> count * ((2 * rank + to) % 3) / 2;
            IntUnaryOperator due = from -> count * ((2 * from + rank) % 3) / 2;
            expected = joined(size, from -> block(from, rank, due.applyAsInt(from)));
            got = new int[expected.length];
            int[] mine = joined(size, to -> block(rank, to, sent.applyAsInt(to)));
            run.accept(
                new CallArguments()
                    .of(ALL_TO_ALL_UNEVEN, ofArray(mine), ofArray(got))
                    .withInCounts(lengths(size, sent, 4))
                    .withOutCounts(lengths(size, due, 4)));
            assertArrayEquals(expected, got);
          }
        });
  }

  /** A subgroup of a ring can lie on one host. Simulated ranks have no room for shared stages. */
  @Test
  void manyRanksOnOneHostOfARingExchangeUnevenBlocks() throws InterruptedException {
    int size = 9;
    Simulation simulation = new Simulation(size, rank -> 0, true, false);
    simulation.run(
        (rank, run) -> {
          IntUnaryOperator sent = to -> (2 * rank + to) % 5;
          IntUnaryOperator due = from -> (2 * from + rank) % 5;
          int[] mine = joined(size, to -> block(rank, to, sent.applyAsInt(to)));
          int[] expected = joined(size, from -> block(from, rank, due.applyAsInt(from)));
          int[] got = new int[expected.length];
          run.accept(
              new CallArguments()
                  .of(ALL_TO_ALL_UNEVEN, ofArray(mine), ofArray(got))
                  .withInCounts(lengths(size, sent, 4))
                  .withOutCounts(lengths(size, due, 4)));
          assertArrayEquals(expected, got);
        });
  }

  /** Each has several slices, which overlap. */
  @ParameterizedTest
  @CsvSource({"ab, -1", "aabb, -1", "abac, -1", "abc, -1", "abcd, 2"})
  void longReduceScattersAndAllToAllsReachTheirPlaces(String layout, int distantHost)
      throws InterruptedException {
    int size = layout.length();
    int count = (int) (5 * AlgorithmTable.SLICE_BYTES / 4 / Integer.BYTES / size);
    Simulation.of(layout, false)
        .withDistantHost(distantHost)
        .run(
            (rank, run) -> {
              int[] in = joined(size, to -> block(rank, to, count));
              int[] out = new int[in.length];
              run.accept(new CallArguments().of(ALL_TO_ALL, ofArray(in), ofArray(out)));
              assertArrayEquals(joined(size, from -> block(from, rank, count)), out);

              int[] sums = new int[count];
              for (int i = 0; i < out.length; i++) {
                sums[i % count] += out[i];
              }
              MemorySegment own = ofArray(in).asSlice(4L * count * rank, 4L * count);
              run.accept(
                  new CallArguments()
                      .of(REDUCE_SCATTER, ofArray(in), own)
                      .reducing(DType.I32, ReduceOp.SUM));
              assertThat(own.mismatch(ofArray(sums))).isEqualTo(-1);
            });
  }

  @ParameterizedTest
  @MethodSource("wirings")
  void nobodyLeavesABarrierEarly(Simulation simulation) throws InterruptedException {
    AtomicInteger arrivals = new AtomicInteger();
    simulation.run(
        (rank, run) -> {
          for (int round = 1; round <= 20; round++) {
            arrivals.incrementAndGet();
            run.accept(new CallArguments().of(BARRIER, NULL, NULL));
            assertThat(arrivals.get()).isGreaterThanOrEqualTo(round * simulation.size());
          }
        });
  }

  @ParameterizedTest
  @MethodSource("wirings")
  void ranksThatPickDifferentAlgorithmsNotice(Simulation simulation) {
    List<IntFunction<CallArguments>> calls =
        List.of(
            rank ->
                averaging(
                    new CallArguments()
                        .of(ALL_REDUCE, ofArray(new float[1]), ofArray(new float[1]))),
            rank ->
                averaging(
                    new CallArguments()
                        .of(ALL_REDUCE, ofArray(new float[9000]), ofArray(new float[9000]))),
            rank ->
                averaging(
                    new CallArguments()
                        .of(ALL_REDUCE, ofArray(new float[70_000]), ofArray(new float[70_000]))),
            rank -> new CallArguments().of(BARRIER, NULL, NULL),
            rank ->
                new CallArguments()
                    .of(
                        BROADCAST,
                        rank == 0 ? ofArray(new int[4]) : NULL,
                        rank == 0 ? NULL : ofArray(new int[4]))
                    .rootedAt(0),
            rank ->
                new CallArguments()
                    .of(
                        BROADCAST,
                        rank == 1 ? ofArray(new int[4]) : NULL,
                        rank == 1 ? NULL : ofArray(new int[4]))
                    .rootedAt(1));
    for (var usual : calls) {
      for (var odd : calls) {
        if (odd != usual) {
          assertThatThrownBy(
                  () ->
                      simulation.run(
                          (rank, run) -> run.accept((rank == 1 ? odd : usual).apply(rank))))
              .isInstanceOf(SignatureMismatch.class);
        }
      }
    }
  }

  private static CallArguments averaging(CallArguments call) {
    return call.reducing(DType.F32, ReduceOp.AVG);
  }
}
