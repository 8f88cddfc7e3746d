package dev.weft.conformance;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static java.lang.foreign.MemorySegment.ofArray;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.DType;
import dev.weft.Group;
import java.lang.foreign.MemorySegment;
import java.nio.DoubleBuffer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class HeapArrayTypesTest {
  @Test
  void anArrayIsReducedOnlyAsWhatItCanHold() {
    List<DType> shorts = List.of(DType.F16, DType.BF16, DType.I16, DType.U16);
    Map<MemorySegment, List<DType>> holds =
        Map.of(
            ofArray(new byte[16]), List.of(DType.values()),
            ofArray(new short[8]), shorts,
            ofArray(new char[8]), shorts,
            ofArray(new int[4]), List.of(DType.I32, DType.U32),
            ofArray(new long[2]), List.of(DType.I64, DType.U64),
            ofArray(new float[4]), List.of(F32, DType.COMPLEX64),
            ofArray(new double[2]), List.of(DType.F64));
    Wiring.SHM.ranks(1).run(world -> holds.forEach((data, types) -> tryAll(world, data, types)));
  }

  private static void tryAll(Group world, MemorySegment data, List<DType> suitable) {
    String array = data.heapBase().orElseThrow().getClass().getSimpleName();
    for (DType type : DType.values()) {
      if (suitable.contains(type)) {
        world.allReduce(data, type, SUM);
      } else {
        assertThatIllegalArgumentException()
            .isThrownBy(() -> world.allReduce(data, type, SUM))
            .withMessageContainingAll(array, "as " + type, "DType." + suitable.getFirst());
      }
    }
  }

  /** Only one rank makes the bad calls, so anything that they sent or counted would show. */
  @Test
  void everyFormRefusesAndLeavesTheGroupUsable() {
    MemorySegment doubles = ofArray(new double[4]);
    Wiring.SHM
        .ranks(2)
        .run(
            world -> {
              if (world.rank() == 0) {
                MemorySegment floats = ofArray(new float[8]);
                refused(() -> world.allReduce(doubles, F32, SUM));
                refused(() -> world.allReduceAsync(doubles, F32, SUM));
                refused(() -> world.allReduce(List.of(floats, doubles), F32, SUM));
                refused(() -> world.allReduceAsync(List.of(floats, doubles), F32, SUM));
                formsWithTwoBuffers(world, floats, doubles);
                formsWithTwoBuffers(world, doubles.asReadOnly(), floats);
                formsWithTwoBuffers(
                    world, MemorySegment.ofBuffer(DoubleBuffer.allocate(4)), floats);
                refused(() -> world.reduce(doubles, MemorySegment.NULL, F32, SUM, 1));
              }
              assertThat(world.allReduce(1L, SUM)).isEqualTo(2);
            });
  }

  private static void formsWithTwoBuffers(Group world, MemorySegment in, MemorySegment out) {
    MemorySegment block = out.asSlice(0, 16);
    long[] counts = {4, 4};
    refused(() -> world.allReduce(in, out, F32, SUM));
    refused(() -> world.allReduceAsync(in, out, F32, SUM));
    refused(() -> world.reduce(in, out, F32, SUM, 0));
    refused(() -> world.reduceAsync(in, out, F32, SUM, 0));
    refused(() -> world.reduceScatter(in, block, F32, SUM));
    refused(() -> world.reduceScatterAsync(in, block, F32, SUM));
    refused(() -> world.reduceScatter(in, block, counts, F32, SUM));
    refused(() -> world.reduceScatterAsync(in, block, counts, F32, SUM));
  }

  private static void refused(Runnable call) {
    assertThatIllegalArgumentException()
        .isThrownBy(call::run)
        .withMessageContainingAll("double[]", "F32", "float[]");
  }
}
