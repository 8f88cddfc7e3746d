package dev.weft.internal.algorithm;

import static java.lang.foreign.MemorySegment.NULL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.SimulatedLink.Tally;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Counts the bytes that cross between hosts, against the fewest that must. */
class HostTrafficTest {
  /** Above every threshold for few hosts, and a multiple of the cache lines of every layout. */
  private static final int BYTES = 64 * 9 * 8 * 70;

  /** The bytes that cross in all, and the most that enter or leave any one host. */
  private record Traffic(long total, long busiest) {}

  static List<String> layouts() {
    return List.of("abcd", "aabb", "abab", "aaab", "aaaabc", "abcabcabc", "abacbada");
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void anAllReduceCrossesTwiceForEachFurtherHost(String layout) throws InterruptedException {
    int hosts = sizes(layout).length;
    long fewest = 2L * (hosts - 1) * BYTES;
    Traffic expected = new Traffic(fewest, fewest / hosts);
    assertThat(traffic(layout, false, Operation.ALL_REDUCE, 0)).isEqualTo(expected);
    assertThat(traffic(layout, false, Operation.ALL_REDUCE_BUCKET, 0)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"abc", "abac"})
  void soDoesOneThatIsLongEnoughForChains(String layout) throws InterruptedException {
    int bytes = 3 << 20;
    assertThat(traffic(layout, false, calls(Operation.ALL_REDUCE, layout.length(), 0, bytes)))
        .isEqualTo(new Traffic(4L * bytes, 4L * bytes / 3));
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void eachBlockOfAnAllGatherOrReduceScatterCrossesOnceForEachOtherHost(String layout)
      throws InterruptedException {
    int[] sizes = sizes(layout);
    long onSmallestHost = (long) BYTES / layout.length() * IntStream.of(sizes).min().orElseThrow();
    Traffic expected = new Traffic((sizes.length - 1L) * BYTES, BYTES - onSmallestHost);
    for (Operation operation :
        List.of(
            Operation.ALL_GATHER,
            Operation.ALL_GATHER_BUCKET,
            Operation.REDUCE_SCATTER,
            Operation.REDUCE_SCATTER_BUCKET)) {
      assertThat(traffic(layout, false, operation, 0)).as("%s", operation).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void oneLongBlockAmongEmptyOnesLeavesItsHostOnce(String layout) throws InterruptedException {
    Traffic expected = new Traffic((sizes(layout).length - 1L) * BYTES, BYTES);
    assertThat(traffic(layout, false, Operation.ALL_GATHER_UNEVEN, 1)).isEqualTo(expected);
    assertThat(traffic(layout, false, Operation.REDUCE_SCATTER_UNEVEN, 1)).isEqualTo(expected);
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void aBroadcastOrReduceEntersEachHostOnceFromEveryRoot(String layout)
      throws InterruptedException {
    long others = sizes(layout).length - 1L;
    for (int root = 0; root < layout.length(); root++) {
      for (Operation operation : List.of(Operation.BROADCAST, Operation.REDUCE)) {
        assertThat(traffic(layout, false, operation, root))
            .isEqualTo(new Traffic(others * BYTES, BYTES));
        int onATree = 10_000;
        assertThat(traffic(layout, false, calls(operation, layout.length(), root, onATree)).total())
            .isEqualTo(others * onATree);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void aBlockForOneRankCrossesAtMostOnce(String layout) throws InterruptedException {
    int size = layout.length();
    long block = BYTES / size;
    long away = (long) size - sizes(layout)[layout.charAt(1) - 'a'];
    assertThat(traffic(layout, false, Operation.GATHER, 1).total()).isEqualTo(away * block);
    assertThat(traffic(layout, false, Operation.SCATTER, 1).total()).isEqualTo(away * block);
    assertThat(traffic(layout, false, Operation.ALL_TO_ALL, 0).total())
        .isEqualTo(IntStream.of(sizes(layout)).map(here -> here * (size - here)).sum() * block);
  }

  @ParameterizedTest
  @CsvSource({"ababababab", "aaaaabbbbb", "abcabcaaaac"})
  void onATreeOnlyOtherHostsBlocksUseTheLinkOfTheRoot(String layout) throws InterruptedException {
    int size = layout.length();
    for (int root = 0; root < size; root += 3) {
      long away = (long) size - sizes(layout)[layout.charAt(root) - 'a'];
      for (Operation operation : List.of(Operation.GATHER, Operation.SCATTER)) {
        IntFunction<CallArguments> calls = calls(operation, size, root, 100 * size);
        List<Tally> tallies =
            Simulation.of(layout, false).run((rank, run) -> run.accept(calls.apply(rank)));
        long onLink = 0;
        for (int rank = 0; rank < size; rank++) {
          if (layout.charAt(rank) == layout.charAt(root)) {
            onLink += tallies.get(rank).bytesToOtherHosts + tallies.get(rank).bytesFromOtherHosts;
          }
        }
        assertThat(onLink).isEqualTo(100 * away);
      }
    }
  }

  /**
   * A host sends its sum in F32, or its ranks' elements if those are no longer, and the results
   * travel as elements. The totals are in buffers, and the root of a reduce is rank 0.
   */
  @ParameterizedTest
  @CsvSource({
    "abab,     ALL_REDUCE,     BF16,    3",
    "aaab,     ALL_REDUCE,     BF16,    2",
    "abbbbb,   ALL_REDUCE,     F8_E5M2, 2",
    "ababaa,   ALL_REDUCE,     F8_E5M2, 4",
    "aaab,     REDUCE_SCATTER, BF16,    1.25",
    "abcabc,   REDUCE_SCATTER, F16,     4",
    "aaab,     REDUCE,         BF16,    1",
    "abbb,     REDUCE,         BF16,    2",
    "ababaa,   REDUCE,         F8_E5M2, 2",
  })
  void narrowTypesAreWidenedOnlyWhereThatSavesBytes(
      String layout, Operation operation, DType type, double total) throws InterruptedException {
    IntFunction<CallArguments> calls = calls(operation, layout.length(), 0, BYTES);
    assertThat(
            traffic(layout, false, rank -> calls.apply(rank).reducing(type, ReduceOp.SUM)).total())
        .isEqualTo((long) (total * BYTES));
  }

  /** The totals are in buffers. */
  @ParameterizedTest
  @CsvSource({
    "aabb,      ALL_REDUCE,     2",
    "aaabbbccc, ALL_REDUCE,     4",
    "abab,      ALL_REDUCE,     3",
    "abaa,      ALL_REDUCE,     2",
    "aaaabbbb,  REDUCE_SCATTER, 1.5",
    "aaaabbbb,  REDUCE,         2",
  })
  void rankOrderCostsLittleIfRanksAreNumberedByHost(
      String layout, Operation operation, double total) throws InterruptedException {
    assertThat(traffic(layout, true, operation, 0).total()).isEqualTo((long) (total * BYTES));
  }

  private static int[] sizes(String layout) {
    int[] sizes = new int[(int) layout.chars().distinct().count()];
    layout.chars().forEach(host -> sizes[host - 'a']++);
    return sizes;
  }

  private static Traffic traffic(String layout, boolean reproducible, Operation operation, int root)
      throws InterruptedException {
    return traffic(layout, reproducible, calls(operation, layout.length(), root, BYTES));
  }

  private static Traffic traffic(
      String layout, boolean reproducible, IntFunction<CallArguments> calls)
      throws InterruptedException {
    List<Tally> tallies =
        Simulation.of(layout, reproducible).run((rank, run) -> run.accept(calls.apply(rank)));
    long[] out = new long[sizes(layout).length];
    long[] in = new long[out.length];
    for (int rank = 0; rank < layout.length(); rank++) {
      out[layout.charAt(rank) - 'a'] += tallies.get(rank).bytesToOtherHosts;
      in[layout.charAt(rank) - 'a'] += tallies.get(rank).bytesFromOtherHosts;
    }
    // Rounding down drops the few bytes of a group's one vote on long links.
    return new Traffic(
        LongStream.of(out).sum() & -16,
        LongStream.concat(Arrays.stream(in), Arrays.stream(out)).max().orElseThrow() & -16);
  }

  /** In the uneven forms, the root's block is the whole buffer. */
  private static IntFunction<CallArguments> calls(
      Operation operation, int size, int root, int bytes) {
    return rank -> {
      MemorySegment whole = MemorySegment.ofArray(new byte[bytes]);
      MemorySegment block = MemorySegment.ofArray(new byte[bytes / size]);
      MemorySegment onRoot = rank == root ? whole : NULL;
      long[] counts = new long[size];
      counts[root] = bytes;
      CallArguments call = new CallArguments();
      return switch (operation) {
        case ALL_REDUCE -> summing(call.of(operation, whole, whole));
        case ALL_REDUCE_BUCKET -> summing(call.ofBucket(operation, List.of(whole), List.of(whole)));
        case ALL_GATHER -> call.of(operation, block, whole);
        case ALL_GATHER_BUCKET -> call.ofBucket(operation, List.of(block), List.of(whole));
        case ALL_GATHER_UNEVEN -> call.of(operation, onRoot, whole).withOutCounts(counts);
        case REDUCE_SCATTER -> summing(call.of(operation, whole, block));
        case REDUCE_SCATTER_BUCKET ->
            summing(call.ofBucket(operation, List.of(whole), List.of(block)));
        case REDUCE_SCATTER_UNEVEN ->
            summing(call.of(operation, whole, onRoot)).withInCounts(counts);
        case BROADCAST -> call.of(operation, onRoot, rank == root ? NULL : whole).rootedAt(root);
        case REDUCE -> summing(call.of(operation, whole, onRoot)).rootedAt(root);
        case GATHER -> call.of(operation, block, onRoot).rootedAt(root);
        case SCATTER -> call.of(operation, onRoot, block).rootedAt(root);
        default -> call.of(operation, whole, MemorySegment.ofArray(new byte[bytes]));
      };
    };
  }

  private static CallArguments summing(CallArguments call) {
    return call.reducing(DType.I8, ReduceOp.SUM);
  }
}
