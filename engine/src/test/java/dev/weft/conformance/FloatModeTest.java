package dev.weft.conformance;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.ForeignMode;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.kernel.Samples;
import dev.weft.internal.kernel.Samples.Pair;
import dev.weft.internal.kernel.TestKernels;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Results on threads whose floating-point mode native code has changed. */
class FloatModeTest {
  private static final List<Pair> FLOATS =
      Samples.everyPair().stream().filter(pair -> Samples.isFloating(pair.type())).toList();

  @BeforeEach
  void needsAKnownProcessor() {
    ForeignMode.assumeSettable();
  }

  @ParameterizedTest
  @CsvSource({"SHM, 2", "SHM, 3", "TCP_REPRODUCIBLE, 3"})
  void everyModeGivesTheCanonicalResult(Wiring wiring, int size) {
    wiring.ranks(size).run(world -> inEveryMode(world, FLOATS));
  }

  @Test
  void soDoWidePartialResults() {
    EmulatedFabric.ring(4, EmulatedFabric.Profile.RC, 1)
        .ranks()
        .with(config -> config.reproducible(true))
        .run(
            world ->
                inEveryMode(
                    world,
                    List.of(
                        new Pair(DType.BF16, ReduceOp.AVG), new Pair(DType.F16, ReduceOp.PROD))));
  }

  /** F16's vector loops work on F32 subnormals. */
  @Test
  void soDoVectorLoops() throws InterruptedException {
    TestKernels.awaitWarm(DType.F16, ReduceOp.SUM);
    Wiring.SHM
        .ranks(2)
        .run(world -> inEveryMode(world, List.of(new Pair(DType.F16, ReduceOp.SUM))));
  }

  @Test
  void soDoesTheFirstCallOfAJvm() throws IOException, InterruptedException {
    assertThat(ChildJvm.of(FirstCall.class).run().succeeded()).contains("[2, 2]");
  }

  @Test
  void theThreadKeepsItsModeWhenAFoldThrows() {
    MemorySegment closed;
    try (Arena arena = Arena.ofShared()) {
      closed = arena.allocate(1 << 17);
    }
    try (Reducer fold = TestKernels.newReducer()) {
      fold.select(DType.F32, ReduceOp.SUM, 1);
      List<Runnable> calls =
          List.of(
              () -> fold.pair(closed, 0, closed, 0, closed, 0, 8),
              () -> fold.pair(closed, 0, closed, 0, closed, 0, closed.byteSize()),
              () -> fold.widen(DType.BF16, closed, 0, closed, 64, 8));
      for (Runnable call : calls) {
        assertThatIllegalStateException()
            .isThrownBy(() -> ForeignMode.FLUSH_AND_TRUNCATE.run(call));
      }
    }
  }

  /** The ranks differ in their modes. The model is computed outside them. */
  private static void inEveryMode(Group world, List<Pair> pairs) {
    ForeignMode[] modes = ForeignMode.values();
    Model model = new Model(world.size(), true, 1);
    try (HostMemory memory = new HostMemory(world)) {
      for (Pair pair : pairs) {
        for (int count : new int[] {100, 9000}) {
          byte[] input = model.input(pair, world.rank(), count);
          byte[] expected = model.reduced(pair, count);
          for (int turn = 0; turn < modes.length; turn++) {
            ForeignMode mode = modes[(turn + world.rank()) % modes.length];
            MemorySegment data = memory.allocate(pair.type(), input.length, turn, true);
            memory.write(data, input);
            mode.run(
                turn == 2
                    ? () -> world.allReduceAsync(data, pair.type(), pair.op()).await()
                    : () -> world.allReduce(data, pair.type(), pair.op()));
            assertArrayEquals(expected, data.toArray(JAVA_BYTE), pair + " x " + count + " " + mode);
            memory.reset();
          }
        }
      }
    }
  }

  static final class FirstCall {
    private FirstCall() {}

    public static void main(String[] args) {
      System.out.println(
          Wiring.SHM
              .ranks(2)
              .call(
                  world -> {
                    float[] data = {Float.MIN_VALUE};
                    ForeignMode.FLUSH_AND_TRUNCATE.run(() -> world.allReduce(data, ReduceOp.SUM));
                    return Float.floatToRawIntBits(data[0]);
                  }));
    }
  }
}
