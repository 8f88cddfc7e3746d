package dev.weft.internal.kernel;

import static dev.weft.DType.BF16;
import static dev.weft.DType.F16;
import static dev.weft.DType.F32;
import static dev.weft.DType.F64;
import static dev.weft.DType.F8_E4M3;
import static dev.weft.DType.F8_E5M2;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.sun.management.ThreadMXBean;
import dev.weft.DType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;

/** {@link DType#convert} against the serial model. {@code scripts/check-fp8} compares PyTorch. */
class ConversionTest {
  private static final List<DType> NARROW = List.of(F8_E4M3, F8_E5M2, F16, BF16);
  static final List<DType> REAL = List.of(F8_E4M3, F8_E5M2, F16, BF16, F32, F64);

  /** Too few elements for the vector loops. */
  private static final int FEW = 61;

  @BeforeAll
  static void compileTheVectorLoops() throws InterruptedException {
    for (DType type : NARROW) {
      assertThat(TestKernels.awaitWarmConversions(type))
          .as("%s has vector loops", type)
          .isEqualTo(Kernels.vectorBits() > 0);
    }
  }

  @ParameterizedTest
  @FieldSource("REAL")
  void everyValueAndEveryBoundaryRoundsOnce(DType from) {
    for (DType to : REAL) {
      byte[] data = NARROW.contains(from) ? everyValue(from) : boundaries(from, to);
      byte[] expected = model(from, data, to);
      MemorySegment in = Arena.ofAuto().allocateFrom(JAVA_BYTE, data);
      MemorySegment out = Arena.ofAuto().allocate(expected.length);
      DType.convert(in, from, out, to);
      assertArrayEquals(expected, out.toArray(JAVA_BYTE), from + " to " + to);

      out.fill((byte) 0x55);
      long count = data.length / from.byteSize();
      for (long at = 0; at < count; at += FEW) {
        long length = Math.min(FEW, count - at);
        DType.convert(elements(in, from, at, length), from, elements(out, to, at, length), to);
      }
      assertArrayEquals(expected, out.toArray(JAVA_BYTE), from + " to " + to + " in short runs");
    }
  }

  /** The values that the OCP specification and PyTorch give, apart from any model. */
  @ParameterizedTest
  @CsvSource({
    "1, 38, 3c",
    "-0.0, 80, 80",
    "448, 7e, 5f",
    "464, 7e, 5f",
    "464.0001, 7f, 5f",
    "-500, 7f, e0",
    "57344, 7f, 7b",
    "61439, 7f, 7b",
    "61440, 7f, 7c",
    "-Infinity, 7f, fc",
    "NaN, 7f, 7f",
    "0x1p-9, 01, 18",
    "0x1p-10, 00, 14",
    "0x1.8p-9, 02, 1a",
    "0x1p-16, 00, 01",
    "0x1p-17, 00, 00",
    "1.0625, 38, 3c",
    "1.1875, 3a, 3d"
  })
  void knownValues(float value, String e4m3, String e5m2) {
    byte[] found = new byte[1];
    MemorySegment in = MemorySegment.ofArray(new float[] {value});
    DType.convert(in, F32, MemorySegment.ofArray(found), F8_E4M3);
    assertThat("%02x".formatted(found[0])).isEqualTo(e4m3);
    DType.convert(in, F32, MemorySegment.ofArray(found), F8_E5M2);
    assertThat("%02x".formatted(found[0])).isEqualTo(e5m2);
  }

  @ParameterizedTest
  @FieldSource("REAL")
  void anyMemoryAtAnyOffset(DType from) {
    try (Arena confined = Arena.ofConfined()) {
      for (DType to : REAL) {
        for (int count : new int[] {0, 1, 64, 65, 2 * Tiles.LENGTH + 131}) {
          byte[] data = Samples.mixed(from, count, count);
          byte[] expected = model(from, data, to);
          for (int kinds = 0; kinds < 9; kinds++) {
            MemorySegment in = memory(kinds / 3, data.length + 3, confined).asSlice(3);
            MemorySegment whole = memory(kinds % 3, expected.length + 65, confined);
            in.copyFrom(MemorySegment.ofArray(data));
            DType.convert(in.asReadOnly(), from, whole.asSlice(1, expected.length), to);
            byte[] guarded = new byte[expected.length + 65];
            System.arraycopy(expected, 0, guarded, 1, expected.length);
            assertArrayEquals(guarded, whole.toArray(JAVA_BYTE), from + " to " + to);
          }
        }
      }
    }
  }

  @ParameterizedTest
  @FieldSource("REAL")
  void theThreadsModeDoesNotMatter(DType from) {
    ForeignMode.assumeSettable();
    byte[] data = Samples.mixed(from, 1000, 7);
    for (DType to : REAL) {
      byte[] expected = model(from, data, to);
      for (ForeignMode mode : ForeignMode.values()) {
        byte[] found = new byte[expected.length];
        mode.run(
            () ->
                DType.convert(MemorySegment.ofArray(data), from, MemorySegment.ofArray(found), to));
        assertArrayEquals(expected, found, from + " to " + to + " in " + mode);
      }
    }
  }

  @Test
  void makesNoGarbage() {
    MemorySegment floats = MemorySegment.ofArray(new float[5000]);
    MemorySegment bytes = Arena.ofAuto().allocate(5000);
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long garbage = -1;
    for (int round = 0; round < 1000 && garbage != 0; round++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int call = 0; call < 100; call++) {
        DType.convert(floats, F32, bytes, F8_E4M3);
        DType.convert(bytes, F8_E4M3, floats, F32);
      }
      garbage = threads.getCurrentThreadAllocatedBytes() - before;
    }
    assertThat(garbage).isZero();
  }

  @Test
  void badArgumentsAreRefusedAndNothingIsWritten() {
    MemorySegment whole = Arena.ofAuto().allocate(64).fill((byte) 1);
    MemorySegment in = whole.asSlice(0, 16);
    MemorySegment out = whole.asSlice(32, 8);
    MemorySegment closed;
    try (Arena arena = Arena.ofShared()) {
      closed = arena.allocate(16);
    }
    refused("fromType is I32", in, DType.I32, out, F16);
    refused("toType is null", in, F32, out, null);
    refused("pass F32", in, DType.COMPLEX64, out, F16);
    refused("from is null", null, F32, out, F16);
    refused("closed", closed, F32, out, F16);
    refused("read-only", in, F32, out.asReadOnly(), F16);
    refused("must have 4", in, F32, out, F8_E5M2);
    refused("whole number", whole.asSlice(0, 17), F32, out, F16);
    refused("overlap", in, F32, whole.asSlice(12, 8), F16);
    refused("overlap", in, F16, in, BF16);
    refused("int[]", MemorySegment.ofArray(new int[4]), F32, out, F16);
    assertThat(whole.toArray(JAVA_BYTE)).containsOnly(1);
  }

  private static void refused(
      String words, MemorySegment from, DType fromType, MemorySegment to, DType toType) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DType.convert(from, fromType, to, toType))
        .withMessageContaining(words);
  }

  private static MemorySegment memory(int kind, int bytes, Arena confined) {
    return kind == 0
        ? MemorySegment.ofArray(new byte[bytes])
        : (kind == 1 ? confined : Arena.ofAuto()).allocate(bytes);
  }

  private static MemorySegment elements(MemorySegment all, DType type, long first, long count) {
    return all.asSlice(first * type.byteSize(), count * type.byteSize());
  }

  private static byte[] model(DType from, byte[] data, DType to) {
    long[] results = new long[data.length / from.byteSize()];
    Arrays.setAll(
        results,
        i ->
            SerialFold.bits(
                to,
                SerialFold.value(
                    from, SerialFold.read(data, i * from.byteSize(), from.byteSize()))));
    return encode(to, results);
  }

  private static byte[] everyValue(DType narrow) {
    return encode(narrow, LongStream.range(0, 1L << (8 * narrow.byteSize())).toArray());
  }

  /** Each value of a narrow target, the tie after it, their neighbours, and awkward values. */
  private static byte[] boundaries(DType wide, DType to) {
    LongStream.Builder all = LongStream.builder();
    Arrays.stream(Samples.specials(wide)).forEach(all);
    DType grid = NARROW.contains(to) ? to : BF16;
    int reach = grid.byteSize() == 1 ? 64 : 1;
    for (long bits = 0; bits < 1L << (8 * grid.byteSize()); bits++) {
      double value = SerialFold.value(grid, bits);
      double next = SerialFold.value(grid, bits + 1);
      double step = Double.isFinite(next) ? next - value : value - SerialFold.value(grid, bits - 1);
      for (int distance = -reach; distance <= reach; distance++) {
        all.add(SerialFold.bits(wide, value) + distance);
        all.add(SerialFold.bits(wide, value + step / 2) + distance);
      }
    }
    return encode(wide, all.build().toArray());
  }

  private static byte[] encode(DType type, long[] elements) {
    byte[] data = new byte[elements.length * type.byteSize()];
    for (int i = 0; i < elements.length; i++) {
      SerialFold.write(data, i * type.byteSize(), type.byteSize(), elements[i]);
    }
    return data;
  }
}
