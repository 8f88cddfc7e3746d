package dev.weft.cli.perf;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Gives every rank's input and the right result as tiles, which are short patterns that repeat
 * through a buffer. The result comes from a plain loop that shares no code with the engine. The
 * inputs are small whole numbers, so their reduction is exact in any order.
 */
final class ExpectedValues {
  /** Elements in a tile. It is prime, so data that is off by any usual chunk size is noticed. */
  static final int PERIOD = 4093;

  /** More addends or factors than this could be rounded in BF16. */
  private static final int MOST_TERMS = 8;

  private static final int LARGEST_EXACT_IN_FP8 = 8;

  private final DType type;
  private final @Nullable ReduceOp op;
  private final int ranks;
  private final int seed;
  private final @Nullable MemorySegment[] tiles;

  /** The operator is null for collectives that only move data. */
  ExpectedValues(DType type, @Nullable ReduceOp op, int ranks, int seed) {
    this.type = type;
    this.op = op;
    this.ranks = ranks;
    this.seed = seed;
    tiles = new MemorySegment[ranks + 1];
  }

  /** The tile of a rank's input, or of {@link BufferPlan#REDUCED}. */
  MemorySegment tile(int source) {
    MemorySegment tile = tiles[source + 1];
    if (tile == null) {
      tile =
          source == BufferPlan.REDUCED
              ? encode(this::reduce, op == ReduceOp.AVG ? ranks : 1)
              : encode(index -> input(source, index), 1);
      tiles[source + 1] = tile;
    }
    return tile;
  }

  private long input(int rank, int index) {
    long mixed = (((long) seed << 44) + ((long) rank << 20) + index + 1) * 0x9E3779B97F4A7C15L;
    long random = ((mixed ^ (mixed >>> 29)) * 0xBF58476D1CE4E5B9L) >>> 33;
    if (type == DType.BOOL && op != null) {
      boolean decisive = random % (2L * ranks) == 0;
      boolean all = op == ReduceOp.PROD || op == ReduceOp.MIN || op == ReduceOp.BAND;
      return decisive == all ? 0 : 1;
    }
    boolean isTerm = (rank + index) % Math.ceilDiv(ranks, MOST_TERMS) == 0;
    long bit = 1L << (random % (8L * type.byteSize()));
    return switch (op) {
      case SUM, AVG -> isTerm ? 1 + random % (isFp8() ? LARGEST_EXACT_IN_FP8 : 15) : 0;
      case PROD -> isTerm ? (1 + random % 2) * (random % 3 == 0 ? -1 : 1) : 1;
      case MIN, MAX -> 1 + random % 120;
      case BAND -> isTerm ? ~bit : -1;
      case BOR -> isTerm ? bit : 0;
      case BXOR -> mixed ^ random;
      case null -> 1 + random % 120;
    };
  }

  private long reduce(int index) {
    long result = input(0, index);
    for (int rank = 1; rank < ranks; rank++) {
      long value = input(rank, index);
      result =
          switch (op) {
            case SUM, AVG -> type == DType.BOOL ? (result | value) : (result + value);
            case PROD -> result * value;
            case MIN -> Math.min(result, value);
            case MAX -> Math.max(result, value);
            case BAND -> result & value;
            case BOR -> result | value;
            case BXOR -> result ^ value;
            case null -> throw new AssertionError("nothing is reduced");
          };
    }
    return result;
  }

  private MemorySegment encode(IntToLongFunction numbers, int divisor) {
    ByteBuffer tile = ByteBuffer.allocate(PERIOD * type.byteSize()).order(ByteOrder.nativeOrder());
    for (int index = 0; tile.hasRemaining(); index++) {
      long number = numbers.applyAsLong(index);
      float real = (float) number / divisor;
      switch (type) {
        case BOOL, I8, U8 -> tile.put((byte) number);
        case I16, U16 -> tile.putShort((short) number);
        case I32, U32 -> tile.putInt((int) number);
        case I64, U64 -> tile.putLong(number);
        case F16 -> tile.putShort(Float.floatToFloat16(real));
        case BF16 -> tile.putShort(toBfloat16(real));
        case F8_E4M3 -> tile.put(toFp8(real, 3, 7));
        case F8_E5M2 -> tile.put(toFp8(real, 2, 15));
        case F32, COMPLEX64 -> tile.putFloat(real);
        case F64 -> tile.putDouble((double) number / divisor);
      }
    }
    return MemorySegment.ofArray(tile.array());
  }

  private boolean isFp8() {
    return type == DType.F8_E4M3 || type == DType.F8_E5M2;
  }

  /** Rounds to nearest even. No value here is large enough to overflow. */
  private static byte toFp8(float value, int fractionBits, int bias) {
    int exponent = Math.max(Math.getExponent(value), 1 - bias);
    int steps = (int) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
    return (byte) ((value < 0 ? 0x80 : 0) + ((exponent + bias - 1) << fractionBits) + steps);
  }

  private static short toBfloat16(float value) {
    int bits = Float.floatToRawIntBits(value);
    return (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
  }
}
