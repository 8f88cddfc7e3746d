package dev.weft.conformance;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.kernel.Samples;
import dev.weft.internal.kernel.Samples.Pair;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.EmulatedFabric.Profile;
import dev.weft.testing.LocalRanks;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The conformance suite on the emulated fabric, and the lengths at which its framing changes. */
final class VerbsConformanceTest {
  /** One frame's payload, the inline limit, the frame classes and the longest piece. */
  private static final long[] EDGES = {
    4032, 16 << 10, 32 << 10, 64 << 10, 128 << 10, 256 << 10, 512 << 10
  };

  /** Two of the longest pieces on each of four cables, and a little more. */
  private static final long MANY_FRAMES = (4 << 20) + 13;

  @ParameterizedTest
  @CsvSource({
    "2, UC, ring, 4, QUICK",
    "3, RC, mesh, 3, QUICK",
    "4, UC, mesh, 2, SMOKE",
    "5, RC, ring, 1, SMOKE",
    "6, UC, ring, 3, SMOKE",
    "7, RC, ring, 4, SMOKE",
    "8, UC, mesh, 1, SMOKE"
  })
  void conforms(int size, Profile profile, String shape, int cables, Effort effort) {
    ranks(size, profile, shape, cables).run(world -> new Conformance(world, effort).run());
  }

  @Test
  void aRingGivesTheCanonicalResultOnRequestInSmallFrames() {
    ranks(4, Profile.UC, "ring", 2)
        .with(config -> config.reproducible(true).set("WEFT_VERBS_SMALL_FRAMES", "1"))
        .run(world -> new Conformance(world, Effort.SMOKE).reproducible(true).run());
  }

  @Tag("system")
  @ParameterizedTest
  @CsvSource({"2, RC, ring, 2", "3, UC, mesh, 4"})
  void typesTakeTurnsAtTheEdges(int size, Profile profile, String shape, int cables) {
    ranks(size, profile, shape, cables).run(world -> edges(world, DType.values().length));
  }

  @Tag("slow")
  @ParameterizedTest
  @MethodSource("everyFabric")
  void everyFabricConforms(int size, Profile profile, String shape, int cables) {
    ranks(size, profile, shape, cables)
        .run(
            world -> {
              new Conformance(world, Effort.QUICK).seed(cables).run();
              edges(world, DType.values().length);
            });
  }

  @Tag("slow")
  @ParameterizedTest
  @CsvSource({"2, UC, ring, 3", "3, RC, mesh, 2", "4, RC, ring, 4", "4, UC, mesh, 1"})
  void everyTypeAtEveryEdge(int size, Profile profile, String shape, int cables) {
    ranks(size, profile, shape, cables)
        .run(
            world -> {
              new Conformance(world, Effort.STANDARD).run();
              edges(world, 1);
            });
  }

  static List<Arguments> everyFabric() {
    List<Arguments> fabrics = new ArrayList<>();
    for (int size = 2; size <= 8; size++) {
      for (Profile profile : Profile.values()) {
        for (int cables = 1; cables <= 4; cables++) {
          fabrics.add(Arguments.of(size, profile, "mesh", cables));
          fabrics.add(Arguments.of(size, profile, "ring", cables));
        }
      }
    }
    return fabrics;
  }

  private static LocalRanks ranks(int size, Profile profile, String shape, int cables) {
    return (shape.equals("ring")
            ? EmulatedFabric.ring(size, profile, cables)
            : EmulatedFabric.mesh(size, profile, cables))
        .ranks();
  }

  /** Tries every type at the small counts, and every {@code stride}-th type at each edge. */
  private static void edges(Group world, int stride) {
    int size = world.size();
    List<DType> types = List.of(DType.values());
    try (HostMemory memory = new HostMemory(world)) {
      Calls calls = new Calls(world, memory, size == 2, size);
      for (DType type : types) {
        for (long count : new long[] {0, 1, size - 1, size, 7, 1001}) {
          reductions(calls, memory, type, count);
        }
      }
      int turn = 0;
      for (long edge : EDGES) {
        for (int side = -1; side <= 1; side++) {
          for (int k = turn++ % stride; k < types.size(); k += stride) {
            reductions(calls, memory, types.get(k), edge / types.get(k).byteSize() + side);
          }
        }
      }
      LongStream.concat(
              LongStream.of(EDGES).flatMap(edge -> LongStream.of(edge - 1, edge, edge + 1)),
              LongStream.of(0, 600_000, MANY_FRAMES))
          .forEach(
              bytes -> {
                calls.message(bytes, 0).verify();
                calls.shift(bytes, -1).verify();
                memory.reset();
              });
    }
  }

  /** The count is that of the whole all-reduce, and that of each block of the others. */
  private static void reductions(Calls calls, Memory memory, DType type, long count) {
    List<Pair> pairs = Samples.everyPair().stream().filter(pair -> pair.type() == type).toList();
    Pair pair = pairs.get((int) (count % pairs.size()));
    calls.allReduce(pair, count).verify();
    calls.reduceScatter(pair, count).verify();
    calls.allGather(count * type.byteSize()).verify();
    memory.reset();
  }
}
