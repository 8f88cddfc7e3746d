package dev.weft.conformance;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.internal.algorithm.AlgorithmTable.stagedChunkBytes;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.lang.foreign.MemorySegment;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank may fill its stage before it knows where the others' buffers are, call after call. */
class StagedAllReduceTest {
  private static final int ARENA = 0;
  private static final int ORIGINS = 6;

  private enum Arenas {
    NOWHERE,
    EVERYWHERE,
    ON_ONE_RANK,
    ON_ALL_BUT_ONE
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 8})
  void anyOriginsInAnyOrderGiveTheCanonicalSum(int size) {
    Wiring.SHM
        .ranks(size)
        .run(
            world -> {
              try (HostMemory memory = new HostMemory(world)) {
                Random random = new Random(size);
                for (int call = 0; call < 48 / size + 8; call++) {
                  int count = count(random, size);
                  int origin = origin(random, world.rank(), size);
                  MemorySegment in = memory.allocate(Float.BYTES * count, origin, false);
                  MemorySegment out =
                      random.nextBoolean()
                          ? in
                          : memory.allocate(Float.BYTES * count, origin, false);
                  in.copyFrom(MemorySegment.ofArray(input(call, world.rank(), count)));
                  world.allReduce(in, out, F32, SUM);
                  float[] found = new float[count];
                  MemorySegment.ofArray(found).copyFrom(out);
                  assertArrayEquals(sum(call, size, count), found, "call " + call);
                  memory.reset();
                }
              }
            });
  }

  @Tag("slow")
  @Test
  void soDoTheyOnSharedStages() {
    anyOriginsInAnyOrderGiveTheCanonicalSum(10);
  }

  /** Shares of less than a chunk, or within a few elements of one to three whole chunks. */
  private static int count(Random random, int size) {
    long chunks = random.nextInt(4);
    long elements = chunks * size * stagedChunkBytes(size) / JAVA_FLOAT.byteSize();
    return chunks == 0 ? 3001 : (int) elements + random.nextInt(-20, 20);
  }

  private static int origin(Random random, int rank, int size) {
    Arenas arenas = Arenas.values()[random.nextInt(Arenas.values().length)];
    boolean chosen = random.nextInt(size) == rank;
    int other = 1 + (random.nextInt(ORIGINS) + rank) % (ORIGINS - 1);
    return switch (arenas) {
      case NOWHERE -> other;
      case EVERYWHERE -> ARENA;
      case ON_ONE_RANK -> chosen ? ARENA : other;
      case ON_ALL_BUT_ONE -> chosen ? other : ARENA;
    };
  }

  /** Fractions, so that the order of a sum shows in its bits. */
  private static float[] input(int call, int rank, int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (i + 7f * call) / (3 + rank);
    }
    return values;
  }

  private static float[] sum(int call, int size, int count) {
    float[] total = input(call, 0, count);
    for (int rank = 1; rank < size; rank++) {
      float[] next = input(call, rank, count);
      for (int i = 0; i < count; i++) {
        total[i] += next[i];
      }
    }
    return total;
  }
}
