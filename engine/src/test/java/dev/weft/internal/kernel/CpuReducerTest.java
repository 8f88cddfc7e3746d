package dev.weft.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples.Pair;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class CpuReducerTest {
  private final Reducer fold = TestKernels.newReducer();

  @ParameterizedTest
  @CsvSource({
    "F32, SUM, 7f800000 ff800000, 7fc00000",
    "F32, MAX, ffc12345 3f800000, 7fc00000",
    "F32, MIN, 00000000 80000000, 80000000",
    "F32, MAX, 80000000 00000000, 00000000",
    "F32, SUM, 4b800000 3f800000 3f800000, 4b800000",
    "F32, AVG, 3f800000 00000000 00000000, 3eaaaaab",
    "F64, PROD, 7ff0000000000000 0, 7ff8000000000000",
    "BF16, SUM, 4380 3f80 3f80, 4381",
    "BF16, SUM, 4380 3f80, 4380",
    "BF16, MIN, ffff 0000, 7fc0",
    "F16, AVG, 7bff 7bff, 7bff",
    "F16, SUM, 7bff 7bff, 7c00",
    "F16, SUM, 7c01 0000, 7e00",
    "I8, SUM, 7f 01, 80",
    "I8, MAX, ff 01, 01",
    "U8, MAX, ff 01, ff",
    "U64, MIN, 8000000000000000 1, 1",
    "BOOL, SUM, 80 80, 01",
    "BOOL, PROD, 02 04, 01",
    "BOOL, MIN, 02 00, 00",
  })
  void knownAnswers(DType type, ReduceOp op, String inputs, String result) {
    List<byte[]> data = new ArrayList<>();
    for (String input : inputs.split(" ", -1)) {
      data.add(element(type, input));
    }
    assertThat(run(type, op, data.size(), data)).isEqualTo(element(type, result));
    assertThat(SerialFold.of(type, op, data)).isEqualTo(element(type, result));
  }

  @ParameterizedTest
  @MethodSource("dev.weft.internal.kernel.Samples#everyPair")
  void aLoneInputIsDividedAndCanonical(Pair pair) {
    List<byte[]> data = List.of(Samples.mixed(pair.type(), 99, 1));
    for (int divisor : new int[] {1, 3}) {
      assertThat(run(pair.type(), pair.op(), divisor, data))
          .isEqualTo(SerialFold.of(pair.type(), pair.op(), data, divisor));
    }
  }

  @Test
  void moreThanAThousandInputs() {
    List<byte[]> data =
        IntStream.range(0, 1100).mapToObj(k -> Samples.mixed(DType.BF16, 75, k)).toList();
    assertThat(run(DType.BF16, ReduceOp.AVG, data.size(), data))
        .isEqualTo(SerialFold.of(DType.BF16, ReduceOp.AVG, data));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2, 33, 2500})
  void everyMixOfOrigins(int count, @TempDir Path directory) throws IOException {
    int bytes = 4 * count;
    List<byte[]> data =
        List.of(Samples.mixed(DType.F32, count, 1), Samples.mixed(DType.F32, count, 2));
    byte[] expected = SerialFold.of(DType.F32, ReduceOp.SUM, data);
    fold.select(DType.F32, ReduceOp.SUM, 0);
    try (Arena confined = Arena.ofConfined();
        Arena shared = Arena.ofShared();
        FileChannel file =
            FileChannel.open(
                directory.resolve("mapped"),
                StandardOpenOption.CREATE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
      int room = 2 * bytes + 16;
      List<MemorySegment> origins =
          List.of(
              confined.allocate(room),
              shared.allocate(room),
              file.map(FileChannel.MapMode.READ_WRITE, 0, room, shared),
              MemorySegment.ofBuffer(ByteBuffer.allocateDirect(room)),
              MemorySegment.ofArray(new byte[room]),
              MemorySegment.ofArray(new double[room / 8]));
      long second = bytes + 3L;
      for (MemorySegment a : origins) {
        for (MemorySegment b : origins) {
          MemorySegment.copy(data.get(0), 0, a, JAVA_BYTE, 1, bytes);
          MemorySegment.copy(data.get(1), 0, b, JAVA_BYTE, second, bytes);
          fold.pair(a.asReadOnly(), 1, b, second, b, second, bytes);
          assertArrayEquals(expected, b.asSlice(second, bytes).toArray(JAVA_BYTE));

          MemorySegment.copy(data.get(1), 0, b, JAVA_BYTE, second, bytes);
          fold.input(a, 1);
          fold.input(b.asReadOnly(), second);
          fold.output(a, 1);
          fold.output(b, second);
          fold.run(bytes);
          assertArrayEquals(expected, a.asSlice(1, bytes).toArray(JAVA_BYTE));
          assertArrayEquals(expected, b.asSlice(second, bytes).toArray(JAVA_BYTE));
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"F16", "BF16"})
  void widensEveryValue(DType half) {
    short[] all = new short[1 << 16];
    for (int bits = 0; bits < all.length; bits++) {
      all[bits] = (short) bits;
    }
    float[] wide = new float[all.length];
    fold.widen(half, MemorySegment.ofArray(all), 0, MemorySegment.ofArray(wide), 0, all.length);
    float[] expected = new float[all.length];
    for (int bits = 0; bits < all.length; bits++) {
      expected[bits] = (float) SerialFold.value(half, bits);
    }
    assertArrayEquals(expected, wide);
  }

  @ParameterizedTest
  @EnumSource(names = {"F16", "BF16"})
  void narrowsEveryValueAndBothSidesOfEveryBoundary(DType half) {
    int infinity = (int) SerialFold.bits(half, Double.POSITIVE_INFINITY);
    float[] wide = new float[4 << 16];
    short[] expected = new short[wide.length];
    for (int bits = 0; bits < 1 << 16; bits++) {
      int magnitude = bits & 0x7fff;
      double value = SerialFold.value(half, bits);
      // The largest number has no upper neighbor, but the same step as the one below it.
      int from = magnitude == infinity - 1 ? bits - 1 : bits;
      double step = SerialFold.value(half, from + 1L) - SerialFold.value(half, from);
      float tie = (float) (magnitude < infinity ? value + step / 2 : value);
      float outward = Math.copySign(Float.POSITIVE_INFINITY, tie);
      float inward = magnitude < infinity ? 0 : tie;
      float[] around = {
        (float) value, Math.nextAfter(tie, inward), tie, Math.nextAfter(tie, outward)
      };
      int[] rounded = {bits, bits, bits + (bits & 1), bits + 1};
      for (int k = 0; k < 4; k++) {
        wide[4 * bits + k] =
            magnitude > infinity ? Float.intBitsToFloat((bits << 16) | 0x7f800001) : around[k];
        long special = magnitude == infinity ? bits : SerialFold.bits(half, Double.NaN);
        expected[4 * bits + k] = (short) (magnitude < infinity ? rounded[k] : special);
      }
    }
    short[] narrow = new short[wide.length];
    fold.narrow(
        half, MemorySegment.ofArray(wide), 0, MemorySegment.ofArray(narrow), 0, wide.length);
    assertArrayEquals(expected, narrow);
  }

  @ParameterizedTest
  @ValueSource(ints = {8, 1024, 100_000})
  void badOperandsThrowAndLeaveTheFoldUsable(int bytes) {
    fold.select(DType.I32, ReduceOp.SUM, 1);
    MemorySegment good = Arena.ofAuto().allocate(bytes);
    for (Arena arena : List.of(Arena.ofConfined(), Arena.ofShared())) {
      MemorySegment other = arena.allocate(bytes);
      assertThatThrownBy(() -> fold.pair(good, 0, other, 4, good, 0, bytes))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> fold.pair(good, 0, good, 0, other.asReadOnly(), 0, bytes))
          .isInstanceOfAny(IllegalArgumentException.class, UnsupportedOperationException.class);
      arena.close();
      assertThatThrownBy(() -> fold.pair(good, 0, other, 0, good, 0, bytes))
          .isInstanceOf(IllegalStateException.class);
      assertThatThrownBy(() -> fold.pair(good, 0, good, 0, other, 0, bytes))
          .isInstanceOf(IllegalStateException.class);
    }
    try (Arena mine = Arena.ofConfined()) {
      MemorySegment confined = mine.allocate(bytes);
      assertThatThrownBy(
              CompletableFuture.runAsync(
                      () -> fold.pair(good, 0, confined, 0, good, 0, bytes),
                      task -> new Thread(task).start())
                  ::join)
          .hasCauseInstanceOf(WrongThreadException.class);
    }
    assertThatThrownBy(() -> fold.pair(good, 0, good, 0, good, 0, 3))
        .hasMessageContaining("whole elements");
    assertThatThrownBy(() -> fold.run(4)).hasMessageContaining("at least one input");
    assertThatThrownBy(() -> fold.select(DType.I32, ReduceOp.AVG, 2))
        .hasMessage("AVG is not defined on I32");

    fold.pair(good.fill((byte) 1), 0, good, 0, good, 0, bytes);
    assertThat(good.toArray(JAVA_BYTE)).containsOnly(2);
  }

  @Tag("slow")
  @Test
  void closingAnArenaUnderARunningFoldThrows() throws InterruptedException {
    TestKernels.awaitWarm(DType.F32, ReduceOp.SUM);
    fold.select(DType.F32, ReduceOp.SUM, 1);
    Arena arena = Arena.ofShared();
    // Large enough that freeing it unmaps it, so that a stray access would end the JVM.
    MemorySegment data = arena.allocate(40 << 20);
    CountDownLatch running = new CountDownLatch(1);
    CompletableFuture<Void> folding =
        CompletableFuture.runAsync(
            () -> {
              while (true) {
                fold.pair(data, 0, data, 0, data, 0, data.byteSize());
                running.countDown();
              }
            },
            task -> new Thread(task).start());
    running.await();
    arena.close();
    assertThatThrownBy(folding::join).hasCauseInstanceOf(IllegalStateException.class);
  }

  private byte[] run(DType type, ReduceOp op, int divisor, List<byte[]> data) {
    byte[] result = new byte[data.getFirst().length];
    fold.select(type, op, divisor);
    for (byte[] input : data) {
      fold.input(MemorySegment.ofArray(input), 0);
    }
    fold.output(MemorySegment.ofArray(result), 0);
    fold.run(result.length);
    return result;
  }

  private static byte[] element(DType type, String hex) {
    byte[] data = new byte[type.byteSize()];
    SerialFold.write(data, 0, data.length, Long.parseUnsignedLong(hex, 16));
    return data;
  }
}
