package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.nio.ByteOrder;
import java.util.List;

/** The canonical result, written from the specification. It shares no code with the kernels. */
public final class SerialFold {
  private static final boolean LITTLE = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);

  private SerialFold() {}

  /** Folds the inputs in order. AVG divides by their number. */
  public static byte[] of(DType type, ReduceOp op, List<byte[]> inputs) {
    return of(type, op, inputs, inputs.size());
  }

  public static byte[] of(DType type, ReduceOp op, List<byte[]> inputs, int divisor) {
    DType part = type == DType.COMPLEX64 ? DType.F32 : type;
    int size = part.byteSize();
    byte[] result = new byte[inputs.getFirst().length];
    long[] column = new long[inputs.size()];
    for (int at = 0; at < result.length; at += size) {
      for (int k = 0; k < column.length; k++) {
        column[k] = read(inputs.get(k), at, size);
      }
      long bits =
          switch (part) {
            case BOOL -> truths(op, column);
            case F8_E4M3, F8_E5M2, F16, BF16, F32, F64 -> reals(part, op, column, divisor);
            default -> integers(part, op, column);
          };
      write(result, at, size, bits);
    }
    return result;
  }

  private static long truths(ReduceOp op, long[] column) {
    int trues = 0;
    for (long value : column) {
      trues += value == 0 ? 0 : 1;
    }
    if (op == ReduceOp.BXOR) {
      return trues % 2;
    }
    int needed = op == ReduceOp.SUM || op == ReduceOp.MAX || op == ReduceOp.BOR ? 1 : column.length;
    return trues >= needed ? 1 : 0;
  }

  private static long integers(DType type, ReduceOp op, long[] column) {
    boolean signed = type.name().charAt(0) == 'I';
    int spare = 64 - 8 * type.byteSize();
    long total = column[0];
    for (int k = 1; k < column.length; k++) {
      long next = column[k];
      int order =
          signed ? Long.compare(next << spare, total << spare) : Long.compareUnsigned(next, total);
      total =
          switch (op) {
            case SUM, AVG -> total + next;
            case PROD -> total * next;
            case MIN -> order < 0 ? next : total;
            case MAX -> order > 0 ? next : total;
            case BAND -> total & next;
            case BOR -> total | next;
            case BXOR -> total ^ next;
          };
    }
    return total;
  }

  /**
   * A double has over twice a float's digits, so rounding each step twice gives the float result.
   */
  private static long reals(DType type, ReduceOp op, long[] column, int divisor) {
    double total = value(type, column[0]);
    for (int k = 1; k < column.length; k++) {
      double next = value(type, column[k]);
      boolean nan = Double.isNaN(total) || Double.isNaN(next);
      total =
          switch (op) {
            case SUM, AVG -> total + next;
            case PROD -> total * next;
            case MIN -> nan ? Double.NaN : Double.compare(next, total) < 0 ? next : total;
            case MAX -> nan ? Double.NaN : Double.compare(next, total) > 0 ? next : total;
            case BAND, BOR, BXOR -> throw new IllegalArgumentException(op + " of " + type);
          };
      total = type == DType.F64 ? total : (float) total;
    }
    if (op == ReduceOp.AVG) {
      total = type == DType.F64 ? total / divisor : (float) (total / divisor);
    }
    return bits(type, total);
  }

  /** The number that the bits of a floating type stand for. */
  public static double value(DType type, long bits) {
    if (type == DType.F64) {
      return Double.longBitsToDouble(bits);
    } else if (type == DType.F32) {
      return Float.intBitsToFloat((int) bits);
    }
    int digits = fractionBits(type);
    int bias = exponentBias(type);
    int exponent = (int) (bits & (signBit(type) - 1)) >> digits;
    long fraction = bits & ((1L << digits) - 1);
    double magnitude;
    if (type == DType.F8_E4M3 && (bits & 0x7f) == 0x7f) {
      magnitude = Double.NaN;
    } else if (type != DType.F8_E4M3 && exponent == 2 * bias + 1) {
      magnitude = fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
    } else {
      long whole = exponent == 0 ? fraction : fraction + (1L << digits);
      magnitude = Math.scalb((double) whole, Math.max(exponent, 1) - bias - digits);
    }
    return (bits & signBit(type)) == 0 ? magnitude : -magnitude;
  }

  /** The nearest value of a floating type, ties to even, with the canonical NaN. */
  public static long bits(DType type, double value) {
    if (type == DType.F64) {
      return Double.isNaN(value) ? 0x7ff8000000000000L : Double.doubleToRawLongBits(value);
    } else if (type == DType.F32) {
      return Double.isNaN(value)
          ? 0x7fc00000
          : Integer.toUnsignedLong(Float.floatToRawIntBits((float) value));
    } else if (Double.isNaN(value)) {
      return type == DType.F16 ? 0x7e00 : type == DType.BF16 ? 0x7fc0 : 0x7f;
    } else if (type == DType.F8_E4M3 && Math.abs(value) > 464) {
      // That is half way from the greatest value to the next, which does not exist.
      return 0x7f;
    }
    int digits = fractionBits(type);
    int bias = exponentBias(type);
    long sign = Math.copySign(1, value) < 0 ? signBit(type) : 0;
    int exponent = Math.max(Math.getExponent(value), 1 - bias);
    if (exponent > bias && type != DType.F8_E4M3) {
      return sign | ((2L * bias + 1) << digits);
    }
    long steps = (long) Math.rint(Math.scalb(Math.abs(value), digits - exponent));
    return sign | (((long) (exponent + bias - 1) << digits) + steps);
  }

  private static long signBit(DType narrow) {
    return 1L << (8 * narrow.byteSize() - 1);
  }

  private static int fractionBits(DType narrow) {
    return switch (narrow) {
      case F8_E5M2 -> 2;
      case F8_E4M3 -> 3;
      case BF16 -> 7;
      default -> 10;
    };
  }

  private static int exponentBias(DType narrow) {
    return narrow == DType.BF16 ? 127 : narrow == DType.F8_E4M3 ? 7 : 15;
  }

  /** The bits of one element, without sign extension. */
  public static long read(byte[] data, int at, int size) {
    long bits = 0;
    for (int k = 0; k < size; k++) {
      bits |= Byte.toUnsignedLong(data[at + (LITTLE ? k : size - 1 - k)]) << (8 * k);
    }
    return bits;
  }

  /** Stores the low bits as one element. */
  public static void write(byte[] data, int at, int size, long bits) {
    for (int k = 0; k < size; k++) {
      data[at + (LITTLE ? k : size - 1 - k)] = (byte) (bits >>> (8 * k));
    }
  }
}
