package dev.weft.internal.device;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.cuda.Scenario;
import dev.weft.internal.kernel.Samples;
import dev.weft.internal.kernel.SerialFold;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The fold kernel against the serial model, on a GPU or on the double, which runs its source. */
public final class FoldScenarios {
  private static final List<ReduceOp> ON_FLOATS =
      List.of(ReduceOp.SUM, ReduceOp.PROD, ReduceOp.MIN, ReduceOp.MAX, ReduceOp.AVG);

  @Scenario
  void everyTypeAndOperatorAtEveryAlignment() {
    SplittableRandom random = new SplittableRandom(20);
    try (Folder folder = new Folder()) {
      for (Samples.Pair pair : Samples.everyPair()) {
        for (int shares : new int[] {1, 2, 3, 9}) {
          for (int skew : new int[] {0, 1, 2, 4}) {
            int count = random.nextInt(1, 400);
            List<byte[]> inputs =
                IntStream.range(0, shares)
                    .mapToObj(_ -> Samples.mixed(pair.type(), count, random.nextLong()))
                    .toList();
            folder.check(pair.type(), pair.op(), inputs, skew, random.nextInt(shares + 1));
          }
        }
      }
    }
  }

  @Scenario
  void allPairsOfEightBitFloats() {
    List<byte[]> inputs = List.of(table(1, i -> i), table(1, i -> i >> 8));
    try (Folder folder = new Folder()) {
      for (ReduceOp op : ON_FLOATS) {
        folder.check(DType.F8_E4M3, op, inputs, 0, 2);
        folder.check(DType.F8_E5M2, op, inputs, 0, 2);
      }
    }
  }

  /** A value and its neighbour meet in a tie, and an odd multiplier pairs all magnitudes. */
  @Scenario
  void everySixteenBitFloat() {
    byte[] all = table(2, i -> i);
    byte[] next = table(2, i -> i + 1);
    byte[] far = table(2, i -> i * 40503);
    try (Folder folder = new Folder()) {
      for (DType type : List.of(DType.F16, DType.BF16)) {
        folder.check(type, ReduceOp.AVG, List.of(all, next), 0, 2);
        folder.check(type, ReduceOp.AVG, List.of(all, next, far), 0, 3);
        ON_FLOATS.forEach(op -> folder.check(type, op, List.of(all, far), 0, 2));
      }
    }
  }

  @Scenario
  void aFinishedSumIsDividedByTheRanks() {
    try (Folder folder = new Folder()) {
      for (DType type : List.of(DType.F32, DType.F64, DType.COMPLEX64)) {
        byte[] sum = Samples.mixed(type, 1000, 5);
        assertThat(folder.fold(type, ReduceOp.AVG, List.of(sum), 7, 0, 0))
            .isEqualTo(SerialFold.of(type, ReduceOp.AVG, List.of(sum), 7));
      }
    }
  }

  @Scenario
  void aBufferLongerThanTheGridIsFoldedWhole() {
    byte[] twos = new byte[(33 << 20) + 5];
    Arrays.fill(twos, (byte) 2);
    try (Folder folder = new Folder()) {
      byte[] truths = folder.fold(DType.BOOL, ReduceOp.BOR, List.of(twos), 1, 0, 0);
      Arrays.fill(twos, (byte) 1);
      assertThat(Arrays.mismatch(truths, twos)).isEqualTo(-1);
    }
  }

  private static byte[] table(int size, IntUnaryOperator element) {
    byte[] data = new byte[size << 16];
    for (int i = 0; i < 1 << 16; i++) {
      SerialFold.write(data, i * size, size, element.applyAsInt(i));
    }
    return data;
  }

  private static final class Folder implements AutoCloseable {
    private static final byte UNTOUCHED = 0x5a;

    private final Gpu gpu =
        new Gpu(
            new DriverCalls(
                (message, _) -> {
                  throw new AssertionError(message);
                }),
            0);
    private final FoldKernel kernel = new FoldKernel(gpu.context());

    void check(DType type, ReduceOp op, List<byte[]> inputs, int skew, int target) {
      byte[] actual = fold(type, op, inputs, inputs.size(), skew, target);
      assertThat(Arrays.mismatch(actual, SerialFold.of(type, op, inputs)))
          .as("the first wrong byte in %s of %d shares of %s", op, inputs.size(), type)
          .isEqualTo(-1);
    }

    /**
     * Checks too that no other byte changes.
     *
     * @param skew how far the first share is from a multiple of 16, and each from the one before
     * @param target the share to overwrite, or their number for a place behind them
     */
    byte[] fold(DType type, ReduceOp op, List<byte[]> inputs, int ranks, int skew, int target) {
      int bytes = inputs.getFirst().length;
      int stride = ((bytes + 16) & -16) + skew;
      byte[] before = new byte[skew + Math.max(inputs.size(), target + 1) * stride];
      Arrays.fill(before, UNTOUCHED);
      for (int k = 0; k < inputs.size(); k++) {
        System.arraycopy(inputs.get(k), 0, before, skew + k * stride, bytes);
      }
      int out = skew + target * stride;
      byte[] after = new byte[before.length];
      try (Arena arena = gpu.newDeviceArena()) {
        MemorySegment memory = arena.allocate(before.length);
        gpu.copy(MemorySegment.ofArray(before), memory);
        long base = memory.address();
        int count = bytes / type.byteSize();
        kernel.launch(type, op, base + skew, stride, inputs.size(), base + out, count, ranks, 0);
        gpu.copy(memory, MemorySegment.ofArray(after));
      }
      System.arraycopy(after, out, before, out, bytes);
      assertThat(Arrays.mismatch(before, after)).as("a stray write").isEqualTo(-1);
      return Arrays.copyOfRange(after, out, out + bytes);
    }

    @Override
    public void close() {
      kernel.close();
      gpu.close();
    }
  }
}
