package dev.weft.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.algorithm.AlgorithmTable;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class ConformanceTest {
  @ParameterizedTest
  @CsvSource({
    "SHM, 1, STANDARD",
    "SHM, 2, FULL",
    "SHM, 3, STANDARD",
    "SHM, 4, QUICK",
    "SHM, 5, QUICK",
    "SHM, 6, QUICK",
    "SHM, 7, QUICK",
    "SHM, 8, QUICK",
    "SHM, 9, QUICK",
    "SHM, 64, SMOKE",
    "TCP, 1, QUICK",
    "TCP, 2, STANDARD",
    "TCP, 3, STANDARD",
    "TCP, 4, QUICK",
    "TCP, 5, QUICK",
    "TCP, 6, QUICK",
    "TCP, 7, QUICK",
    "TCP, 8, QUICK",
    "TCP, 9, QUICK",
    "TCP, 18, SMOKE",
    "TCP_REPRODUCIBLE, 3, QUICK",
    "TCP_REPRODUCIBLE, 9, QUICK",
    "ENCRYPTED, 2, STANDARD",
    "ENCRYPTED, 5, QUICK",
    "HOSTS, 4, STANDARD",
    "HOSTS, 5, QUICK",
    "DEALT_HOSTS, 7, QUICK",
    "UNEQUAL_HOSTS, 6, QUICK",
    "HOSTS_REPRODUCIBLE, 4, QUICK",
    "DEALT_HOSTS_REPRODUCIBLE, 5, QUICK",
  })
  void conforms(Wiring wiring, int size, Effort effort) {
    wiring
        .ranks(size)
        .run(world -> new Conformance(world, effort).reproducible(wiring.isReproducible()).run());
  }

  /** Between hosts, a slice begins before the last has ended. */
  @Test
  void blocksOfSeveralSlicesReachTheirPlaces() {
    int count = (int) (5 * AlgorithmTable.SLICE_BYTES / 2 / Integer.BYTES / 3);
    Wiring.HOSTS
        .ranks(3)
        .run(
            world -> {
              int me = world.rank();
              int[] in = new int[3 * count];
              int[] out = new int[3 * count];
              int[] expected = new int[3 * count];
              Arrays.setAll(in, i -> 3 * i + me);
              world.allToAll(MemorySegment.ofArray(in), MemorySegment.ofArray(out));
              Arrays.setAll(expected, i -> 3 * (me * count + i % count) + i / count);
              assertThat(Arrays.mismatch(out, expected)).isEqualTo(-1);
              MemorySegment first = MemorySegment.ofArray(in).asSlice(0, 4L * count);
              world.allGather(first, MemorySegment.ofArray(out));
              Arrays.setAll(expected, i -> 3 * (i % count) + i / count);
              assertThat(Arrays.mismatch(out, expected)).isEqualTo(-1);
            });
  }

  @Tag("slow")
  @ParameterizedTest
  @MethodSource
  void conformsAtEverySize(Wiring wiring, int size) {
    conforms(
        wiring,
        size,
        size <= 4
            ? Effort.FULL
            : size <= 9 ? Effort.STANDARD : size < 64 ? Effort.QUICK : Effort.SMOKE);
  }

  static Stream<Arguments> conformsAtEverySize() {
    return IntStream.of(2, 3, 4, 5, 6, 7, 8, 9, 17, 64)
        .boxed()
        .flatMap(size -> Stream.of(Wiring.values()).map(wiring -> Arguments.of(wiring, size)));
  }

  @Test
  void hostsUseBothTransports() {
    List<List<String>> routes =
        Wiring.HOSTS
            .ranks(4)
            .call(world -> IntStream.range(0, 4).mapToObj(world::transportTo).toList());
    assertThat(routes.get(1)).containsExactly("shm", "self", "tcp", "tcp");
  }

  @Test
  void theSuiteNoticesOneWrongBit() {
    Memory faulty =
        new Memory() {
          @Override
          public MemorySegment allocate(int bytes, int origin, boolean shared) {
            return MemorySegment.ofArray(new byte[bytes]);
          }

          @Override
          public void reset() {}

          @Override
          public byte[] read(MemorySegment buffer) {
            byte[] data = Memory.super.read(buffer);
            data[data.length / 2] ^= 1;
            return data;
          }
        };
    assertThatThrownBy(
            () ->
                Wiring.SHM.ranks(1).run(world -> new Conformance(world, Effort.SMOKE).run(faulty)))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining("allReduce");
  }
}
