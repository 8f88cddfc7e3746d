package dev.weft.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.management.ThreadMXBean;
import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples.Pair;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Each family of loops, chosen here and not by the warm-up, against the serial fold. */
class KernelsAgreeTest {
  private static final String PAIRS = "dev.weft.internal.kernel.Samples#everyPair";
  private static final int MOST_ROUNDS = 4000;
  private static final byte GUARD = 0x5a;
  private static final int[][] SHAPES = {{2, 1}, {2, 2}, {3, 1}, {4, 4}, {5, 2}};

  static KernelDispatcher scalar(Pair pair) {
    KernelDispatcher dispatcher = KernelDispatcher.of(pair.type(), pair.op());
    return TestKernels.fixedTo(dispatcher.reduction, dispatcher.scalar);
  }

  static KernelDispatcher plain(Pair pair) {
    KernelDispatcher dispatcher = new KernelDispatcher(Reduction.of(pair.type(), pair.op()));
    return TestKernels.fixedTo(dispatcher.reduction, dispatcher.twoInputs.kernel());
  }

  static KernelDispatcher vector(Pair pair) {
    assumeTrue(Kernels.vectorBits() > 0, "this JVM has no vectors");
    KernelDispatcher dispatcher = KernelDispatcher.of(pair.type(), pair.op());
    return TestKernels.fixedTo(dispatcher.reduction, Kernel.vectors(dispatcher.reduction));
  }

  @ParameterizedTest
  @MethodSource(PAIRS)
  void plainLoopsOnAwkwardLengths(Pair pair) {
    checkShortLengths(plain(pair), pair);
  }

  @ParameterizedTest
  @MethodSource(PAIRS)
  void vectorLoopsOnAwkwardLengths(Pair pair) {
    checkShortLengths(vector(pair), pair);
  }

  @ParameterizedTest
  @CsvSource({"F16,SUM", "F16,AVG", "BF16,AVG", "F32,AVG", "F32,SUM", "F8_E4M3,AVG", "F8_E5M2,MAX"})
  void tilesBlocksAndAlignment(DType type, ReduceOp op) {
    Pair pair = new Pair(type, op);
    for (KernelDispatcher dispatcher : List.of(scalar(pair), plain(pair), vector(pair))) {
      int overATile = (KernelScratch.TOTALS_BYTES + 104) / type.byteSize();
      check(dispatcher, pair, 2, 3, overATile, 4);
      check(dispatcher, pair, 5, 2, overATile, 4);
      check(dispatcher, pair, 2, 1, 9000 / type.byteSize(), 1);
    }
  }

  @Test
  void severalBlocks() throws InterruptedException {
    TestKernels.awaitWarm(DType.F32, ReduceOp.SUM);
    check(
        KernelDispatcher.of(DType.F32, ReduceOp.SUM),
        new Pair(DType.F32, ReduceOp.SUM),
        2,
        1,
        600_005,
        8);
  }

  @ParameterizedTest
  @EnumSource(names = {"F16", "BF16"})
  void everyHalfValueSurvivesAndRounds(DType type) {
    // Adding half a step of each value puts every sum exactly on a rounding boundary.
    byte[] all = new byte[2 << 16];
    byte[] halfSteps = new byte[all.length];
    for (int bits = 0; bits < 1 << 16; bits++) {
      double step = SerialFold.value(type, bits + 1L) - SerialFold.value(type, bits);
      SerialFold.write(all, 2 * bits, 2, bits);
      SerialFold.write(halfSteps, 2 * bits, 2, SerialFold.bits(type, step / 2));
    }
    Pair pair = new Pair(type, ReduceOp.SUM);
    for (KernelDispatcher dispatcher : List.of(scalar(pair), plain(pair), vector(pair))) {
      check(dispatcher, pair, List.of(all, halfSteps), 1, 0);
      check(dispatcher, pair, List.of(all, new byte[all.length], new byte[all.length]), 1, 0);
    }
  }

  static List<Pair> fp8Pairs() {
    return Samples.everyPair().stream()
        .filter(pair -> Samples.isFloating(pair.type()) && pair.type().byteSize() == 1)
        .toList();
  }

  /** A third input makes the loops go through their totals. */
  @ParameterizedTest
  @MethodSource("fp8Pairs")
  void everyTwoFp8Values(Pair pair) {
    List<byte[]> two = everyTwoBytes();
    byte[] between = Samples.mixed(pair.type(), 1 << 16, 1);
    for (KernelDispatcher dispatcher : List.of(scalar(pair), plain(pair), vector(pair))) {
      check(dispatcher, pair, two, 1, 0);
      check(dispatcher, pair, List.of(two.get(0), between, two.get(1)), 1, 0);
    }
  }

  private static List<byte[]> everyTwoBytes() {
    byte[] rows = new byte[1 << 16];
    byte[] columns = new byte[rows.length];
    for (int i = 0; i < rows.length; i++) {
      rows[i] = (byte) (i >> 8);
      columns[i] = (byte) i;
    }
    return List.of(rows, columns);
  }

  /** Each product of equal factors leaves F32's range at its own step, or comes back to 1. */
  @ParameterizedTest
  @EnumSource(names = {"F16", "BF16", "F8_E4M3", "F8_E5M2"})
  void aRunningProductHasTheRangeOfF32(DType type) {
    Pair pair = new Pair(type, ReduceOp.PROD);
    int size = type.byteSize();
    byte[] factors = new byte[64 * size];
    byte[] inverses = new byte[factors.length];
    for (int i = 0; i < 64; i++) {
      double factor = Math.scalb(1.0, i % 17 - 8);
      SerialFold.write(factors, i * size, size, SerialFold.bits(type, factor));
      SerialFold.write(inverses, i * size, size, SerialFold.bits(type, 1 / factor));
    }
    for (int steps : new int[] {15, 16, 19, 22}) {
      List<byte[]> data = new ArrayList<>(Collections.nCopies(steps, factors));
      data.addAll(Collections.nCopies(steps, inverses));
      for (KernelDispatcher dispatcher : List.of(scalar(pair), plain(pair), vector(pair))) {
        check(dispatcher, pair, data, 1, 0);
      }
    }
  }

  /** The sign of the third input decides a tie, from far below the last place of an F16. */
  @Test
  void aTinyTermBreaksATieOfFp8() {
    DType type = DType.F8_E5M2;
    Pair pair = new Pair(type, ReduceOp.SUM);
    List<byte[]> data = List.of(new byte[256], new byte[256], new byte[256]);
    for (int bits = 0; bits < 256; bits++) {
      double step = SerialFold.value(type, bits + 1L) - SerialFold.value(type, bits);
      data.get(0)[bits] = (byte) bits;
      data.get(1)[bits] = (byte) SerialFold.bits(type, step / 2);
    }
    for (int tiny : new int[] {0x01, 0x81}) {
      Arrays.fill(data.get(2), (byte) tiny);
      check(vector(pair), pair, data, 1, 0);
    }
  }

  /** The array loops repair NaNs only in a tile in which they have found one. */
  @ParameterizedTest
  @EnumSource(names = {"F16", "F32"})
  void aLoneNaNIsFoundAnywhere(DType type) {
    Pair pair = new Pair(type, ReduceOp.SUM);
    KernelDispatcher dispatcher = plain(pair);
    int size = type.byteSize();
    long negativeNaNWithLeastPayload = type == DType.F16 ? 0xfc01L : 0xff800001L;
    for (int index : new int[] {0, 1, 2, 3, Tiles.LENGTH - 1, Tiles.LENGTH, Tiles.LENGTH + 63}) {
      byte[] data = new byte[(Tiles.LENGTH + 64) * size];
      SerialFold.write(data, index * size, size, negativeNaNWithLeastPayload);
      check(dispatcher, pair, List.of(data, new byte[data.length]), 2, 0);
    }
  }

  /**
   * A vector is an object on the heap until the optimizing compiler keeps it in a register. So
   * garbage tells whether a loop was compiled well, and no clock is needed.
   */
  @Test
  void theCompiledF32SumMakesNoGarbageAndAgrees() throws InterruptedException {
    Reduction sum = Reduction.of(DType.F32, ReduceOp.SUM);
    Kernel vectors = Kernel.vectors(sum);
    assertThat(vectors).as("the vector kernel; this JVM has: %s", Kernels.describe()).isNotNull();
    CompiledLoop cold = vectors.loop(LoopVariant.PAIR);
    // The first call also links the loop.
    assertThat(Math.min(garbage(cold), garbage(cold))).as("garbage when cold").isPositive();

    WarmupLoop warmup = new WarmupLoop(sum);
    for (LoopVariant variant : LoopVariant.values()) {
      CompiledLoop loop = vectors.loop(variant);
      for (int round = 0; round < MOST_ROUNDS && garbage(loop) > 0; round++) {
        var unusedVerdict = warmup.exercise(loop, vectors.step, WarmupLoop.Pace.DENSE);
        Thread.sleep(10);
      }
      assertThat(garbage(loop)).as("garbage of the compiled %s loop", variant).isZero();
    }
    checkShapes(TestKernels.fixedTo(sum, vectors), new Pair(DType.F32, ReduceOp.SUM));
  }

  /** The bytes of heap that one call of a loop takes. */
  private static long garbage(CompiledLoop loop) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    KernelScratch scratch = new KernelScratch();
    MemorySegment data = scratch.totals();
    long before = threads.getCurrentThreadAllocatedBytes();
    loop.run(data, 0, data, 0, data, 0, data, 0, 512, 1, scratch);
    return threads.getCurrentThreadAllocatedBytes() - before;
  }

  /**
   * Only compiled code uses the processor's vector instructions for F16. Every operator commutes,
   * so half of the 2^32 pairs stand for all.
   */
  @Tag("slow")
  @ParameterizedTest
  @CsvSource({
    "F16,SUM",
    "F16,PROD",
    "F16,AVG",
    "F16,MIN",
    "F16,MAX",
    "BF16,SUM",
    "BF16,PROD",
    "BF16,AVG"
  })
  void everyTwoHalfValues(DType type, ReduceOp op) throws InterruptedException {
    assumeTrue(TestKernels.awaitWarm(type, op), "this JVM has no vectors");
    KernelDispatcher vectors = KernelDispatcher.of(type, op);
    KernelScratch scratch = new KernelScratch();
    int divisor = op == ReduceOp.AVG ? 2 : 1;
    int count = 1 << 16;
    float[] values = new float[2 * count];
    short[] expected = new short[count];
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment twice = arena.allocate(4L * count, 64);
      MemorySegment found = arena.allocate(2L * count, 64);
      for (int i = 0; i < values.length; i++) {
        twice.setAtIndex(JAVA_SHORT, i, (short) i);
        values[i] = (float) SerialFold.value(type, i % count);
      }
      for (int shift = 0; shift <= count / 2; shift++) {
        vectors.pair(twice, 0, twice, 2L * shift, found, 0, 2 * count, divisor, scratch);
        foldShifted(type, op, values, shift, expected);
        assertThat(found.mismatch(MemorySegment.ofArray(expected)))
            .as("shifted by %d", shift)
            .isEqualTo(-1);
      }
    }
  }

  /** Stands in for the serial fold, which would take an hour. */
  private static void foldShifted(DType type, ReduceOp op, float[] values, int shift, short[] to) {
    float share = op == ReduceOp.AVG ? 0.5f : 1;
    for (int i = 0; i < to.length; i++) {
      float total = Floats.apply(op, values[i], values[i + shift]) * share;
      to[i] = type == DType.F16 ? Floats.toF16(total) : Floats.toBf16(total);
    }
  }

  @Tag("slow")
  @ParameterizedTest
  @MethodSource("fp8Pairs")
  void everyThreeFp8Values(Pair pair) throws InterruptedException {
    assumeTrue(TestKernels.awaitWarm(pair.type(), pair.op()), "this JVM has no vectors");
    KernelDispatcher vectors = KernelDispatcher.of(pair.type(), pair.op());
    List<byte[]> two = everyTwoBytes();
    check(vectors, pair, two, 2, 0);
    byte[] third = new byte[1 << 16];
    for (int value = 0; value < 1 << 8; value++) {
      Arrays.fill(third, (byte) value);
      check(vectors, pair, List.of(two.get(0), two.get(1), third), 1, 0);
    }
  }

  @Tag("slow")
  @ParameterizedTest
  @MethodSource(PAIRS)
  void everyKernelCompilesAndAgrees(Pair pair) throws InterruptedException {
    boolean hasVectors = Kernels.vectorBits() > 0;
    assertThat(TestKernels.awaitWarm(pair.type(), pair.op()))
        .as("vector loops got fast")
        .isEqualTo(hasVectors);
    checkShapes(KernelDispatcher.of(pair.type(), pair.op()), pair);
  }

  private static void checkShapes(KernelDispatcher dispatcher, Pair pair) {
    for (int[] shape : SHAPES) {
      check(dispatcher, pair, shape[0], shape[1], 20_011, 8);
    }
  }

  static void checkShortLengths(KernelDispatcher dispatcher, Pair pair) {
    int size = pair.type().byteSize();
    for (int edge : new int[] {8, 16, 32, 64, 128, 256}) {
      for (int count = edge / size - 1; count <= edge / size + 1; count++) {
        check(dispatcher, pair, 2, 1, count, count % 3);
      }
    }
    for (int[] shape : SHAPES) {
      check(dispatcher, pair, shape[0], shape[1], 1, 0);
      check(dispatcher, pair, shape[0], shape[1], 224 / size + 1, 1);
    }
    check(dispatcher, pair, everyTwoSpecials(pair.type()), 1, 0);
  }

  private static List<byte[]> everyTwoSpecials(DType type) {
    DType part = type == DType.COMPLEX64 ? DType.F32 : type;
    long[] specials = Samples.specials(part);
    int size = part.byteSize();
    byte[] a = new byte[specials.length * specials.length * size];
    byte[] b = new byte[a.length];
    for (int i = 0; i < a.length / size; i++) {
      SerialFold.write(a, i * size, size, specials[i / specials.length]);
      SerialFold.write(b, i * size, size, specials[i % specials.length]);
    }
    return List.of(a, b);
  }

  private static void check(
      KernelDispatcher dispatcher, Pair pair, int inputs, int outputs, int count, int offset) {
    List<byte[]> data = new ArrayList<>();
    for (int k = 0; k < inputs; k++) {
      data.add(Samples.mixed(pair.type(), count, 31L * count + k));
    }
    check(dispatcher, pair, data, outputs, offset);
  }

  /** Folds in place into the first inputs, and for two inputs also into a buffer apart. */
  private static void check(
      KernelDispatcher dispatcher, Pair pair, List<byte[]> data, int outputs, int offset) {
    byte[] expected = SerialFold.of(pair.type(), pair.op(), data);
    int bytes = expected.length;
    int divisor = pair.op() == ReduceOp.AVG ? data.size() : 1;
    String what = pair + ", " + data.size() + " to " + outputs + ", " + bytes + " bytes";
    try (Arena confined = Arena.ofConfined()) {
      List<MemorySegment> buffers = new ArrayList<>();
      Operands in = new Operands();
      Operands out = new Operands();
      for (int k = 0; k < data.size(); k++) {
        buffers.add(place(k % 2 == 0 ? confined : Arena.ofAuto(), guarded(data.get(k), offset)));
        in.add(buffers.get(k), offset);
        if (k < outputs) {
          out.add(buffers.get(k), offset);
        }
      }
      if (data.size() == 2 && bytes > 0 && bytes <= KernelDispatcher.BLOCK) {
        MemorySegment apart = place(confined, guarded(new byte[bytes], offset));
        dispatcher.pair(
            buffers.get(0),
            offset,
            buffers.get(1),
            offset,
            apart,
            offset,
            bytes,
            divisor,
            new KernelScratch());
        assertArrayEquals(guarded(expected, offset), apart.toArray(JAVA_BYTE), what);
      }
      dispatcher.fold(in, out, bytes, divisor, new KernelScratch());
      for (int k = 0; k < data.size(); k++) {
        assertArrayEquals(
            guarded(k < outputs ? expected : data.get(k), offset),
            buffers.get(k).toArray(JAVA_BYTE),
            what);
      }
    }
  }

  private static MemorySegment place(Arena arena, byte[] data) {
    return arena.allocate(data.length, 64).copyFrom(MemorySegment.ofArray(data));
  }

  private static byte[] guarded(byte[] data, int offset) {
    byte[] all = new byte[offset + data.length + 64];
    Arrays.fill(all, GUARD);
    System.arraycopy(data, 0, all, offset, data.length);
    return all;
  }
}
