package dev.weft.internal.scaling;

import static dev.weft.internal.call.Operation.ALL_GATHER;
import static dev.weft.internal.call.Operation.ALL_REDUCE;
import static dev.weft.internal.call.Operation.ALL_TO_ALL;
import static dev.weft.internal.call.Operation.ALL_TO_ALL_UNEVEN;
import static dev.weft.internal.call.Operation.BARRIER;
import static dev.weft.internal.call.Operation.BROADCAST;
import static dev.weft.internal.call.Operation.GATHER;
import static dev.weft.internal.call.Operation.REDUCE;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER;
import static dev.weft.internal.call.Operation.SCATTER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.call.Operation;
import dev.weft.internal.scaling.JobCounts.Cost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Counts what each collective touches on one host, so that scaling is checked without many cores or
 * a clock. It leaves the counts in {@code target/counts}.
 */
@EnabledOnOs(OS.LINUX)
class ManyRanksTest {
  private static final long KIB = 1 << 10;
  private static final long MIB = 1 << 20;
  private static final List<Operation> OPERATIONS =
      List.of(
          ALL_REDUCE,
          REDUCE,
          REDUCE_SCATTER,
          BROADCAST,
          ALL_GATHER,
          GATHER,
          SCATTER,
          ALL_TO_ALL,
          ALL_TO_ALL_UNEVEN);
  private static final ClassLoader LOADER = new CountingClassLoader();

  @Test
  void eightRanksSendEachPeerAFewMessages() throws Exception {
    JobCounts counts = count(8, 8, 8 * KIB, MIB);
    counts.costs.forEach(
        (call, cost) -> {
          // Only a reduce leaves one rank to read everybody's buffer.
          long copies = call.operation() == REDUCE || call.bytes() < MIB ? 8 : 3;
          assertThat(cost.bytes()).as("%s", call).isLessThan(copies * call.length(8) + 2 * KIB);
          assertThat(cost.messages()).as("%s", call).isBetween(1L, call.bytes() < MIB ? 14L : 42L);
        });
    assertThat(counts.costs.get(new Call(ALL_REDUCE, MIB, true)).contended()).isZero();
    // Each rank's stage takes the results of seven others.
    assertThat(counts.costs.get(new Call(ALL_REDUCE, MIB, false)).contended())
        .isEqualTo(7 * MIB / JobCounts.LINE_BYTES);
  }

  @Test
  void aRankOf32DoesLittleMoreThanItsBuffersNeed() throws Exception {
    assertScales(32, count(32, 8, 8 * KIB, MIB));
  }

  @Tag("system")
  @Test
  void soDoesOneOf128() throws Exception {
    assertScales(128, count(128, 8, 8 * KIB, MIB));
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(ints = {16, 64})
  void soDoOthersAtMoreLengths(int size) throws Exception {
    assertScales(size, count(size, 8, KIB, 8 * KIB, 64 * KIB, MIB));
  }

  private static void assertScales(int size, JobCounts counts) {
    long barrier = counts.costs.get(new Call(BARRIER, 0, false)).messages();
    int log = Integer.numberOfTrailingZeros(size);
    assertThat(barrier).isBetween((long) log, 3L * log / 2);
    counts.costs.forEach((call, cost) -> assertScales(call, cost, size, barrier));
    // One file of stages, and a ring buffer in each direction for each peer of a barrier.
    assertThat(counts.mappings).isBetween(barrier, 1 + 4 * barrier);
    long ringBytes = 2 * MIB / (size - 1) + 12 * KIB;
    assertThat(counts.sharedBytes).isBetween(2 * MIB, 2 * MIB + 2 * barrier * ringBytes);
  }

  private static void assertScales(Call call, Cost cost, int size, long barrier) {
    String name = call + " costs " + cost;
    long messages = (call.bytes() < MIB ? 2 : 4) * barrier;
    assertThat(cost.messages()).as(name).isBetween(1L, messages);
    // Whatever the timing, a link has only three lines to poll beside its slots.
    assertThat(cost.polled()).as(name).isBetween(1L, messages + 3 * barrier);
    assertThat(cost.pieces()).as(name).isLessThanOrEqualTo(8L * size);
    long length = Math.max(call.length(size), 32 * KIB);
    assertThat(cost.bytes()).as(name).isBetween(call.length(size) / size, 3 * length + 64L * size);
    assertThat(cost.lines()).as(name).isLessThan(5 * length / JobCounts.LINE_BYTES + 8L * size);
    assertThat(cost.contended()).as(name).isZero();
  }

  /** Where its buffers lie matters only to a call of over 8 KiB. */
  @SuppressWarnings("unchecked")
  private static JobCounts count(int size, long... lengths)
      throws ReflectiveOperationException, IOException {
    List<Call> calls = new ArrayList<>(List.of(new Call(BARRIER, 0, false)));
    for (Operation operation : OPERATIONS) {
      for (long bytes : lengths) {
        calls.add(new Call(operation, bytes, false));
        if (bytes > 8 * KIB) {
          calls.add(new Call(operation, bytes, true));
        }
      }
    }
    Object job = LOADER.loadClass(CountedJob.class.getName()).getConstructor().newInstance();
    JobCounts counts = ((BiFunction<Integer, List<Call>, JobCounts>) job).apply(size, calls);
    Path folder = Files.createDirectories(Path.of("target", "counts"));
    Files.writeString(folder.resolve(size + "-ranks.txt"), counts.toString());
    return counts;
  }
}
