package dev.weft.internal.type;

import dev.weft.DType;
import dev.weft.ReduceOp;

/**
 * How the elements of one type are stored, sent and accumulated. docs/numerics.md lists the other
 * places that a new type touches.
 *
 * @param type the type that is described
 * @param code stands for the type in a call's signature; it is positive, and never changes
 * @param kind how the bits of an element are read
 * @param storage the Java primitive that holds an element, or one part of a complex element
 * @param accumulator the type of the running total in a reduction
 */
public record TypeDescriptor(DType type, int code, Kind kind, Class<?> storage, DType accumulator) {
  /** How the bits of an element are read. BOOL counts as unsigned, and COMPLEX64 as floating. */
  public enum Kind {
    SIGNED,
    UNSIGNED,
    FLOATING
  }

  private static final TypeDescriptor[] BY_ORDINAL = new TypeDescriptor[DType.values().length];

  static {
    for (DType type : DType.values()) {
      BY_ORDINAL[type.ordinal()] = describe(type);
    }
  }

  private static TypeDescriptor describe(DType type) {
    return switch (type) {
      case BOOL -> new TypeDescriptor(type, 1, Kind.UNSIGNED, byte.class, type);
      case I8 -> new TypeDescriptor(type, 2, Kind.SIGNED, byte.class, type);
      case U8 -> new TypeDescriptor(type, 3, Kind.UNSIGNED, byte.class, type);
      case I16 -> new TypeDescriptor(type, 4, Kind.SIGNED, short.class, type);
      case U16 -> new TypeDescriptor(type, 5, Kind.UNSIGNED, short.class, type);
      case I32 -> new TypeDescriptor(type, 6, Kind.SIGNED, int.class, type);
      case U32 -> new TypeDescriptor(type, 7, Kind.UNSIGNED, int.class, type);
      case I64 -> new TypeDescriptor(type, 8, Kind.SIGNED, long.class, type);
      case U64 -> new TypeDescriptor(type, 9, Kind.UNSIGNED, long.class, type);
      case F16 -> new TypeDescriptor(type, 10, Kind.FLOATING, short.class, DType.F32);
      case BF16 -> new TypeDescriptor(type, 11, Kind.FLOATING, short.class, DType.F32);
      case F32 -> new TypeDescriptor(type, 12, Kind.FLOATING, float.class, type);
      case F64 -> new TypeDescriptor(type, 13, Kind.FLOATING, double.class, type);
      case COMPLEX64 -> new TypeDescriptor(type, 14, Kind.FLOATING, float.class, type);
      case F8_E4M3 -> new TypeDescriptor(type, 15, Kind.FLOATING, byte.class, DType.F32);
      case F8_E5M2 -> new TypeDescriptor(type, 16, Kind.FLOATING, byte.class, DType.F32);
    };
  }

  /** Allocates nothing. */
  public static TypeDescriptor of(DType type) {
    return BY_ORDINAL[type.ordinal()];
  }

  /** Whether the type accumulates in a wider one, and is rounded only at the end. */
  public boolean isNarrow() {
    return accumulator != type;
  }

  /**
   * The type in which partial results travel between ranks. That is the accumulator, except for the
   * operators whose results are always exact in the type itself.
   */
  public DType wireType(ReduceOp op) {
    return op == ReduceOp.SUM || op == ReduceOp.PROD || op == ReduceOp.AVG ? accumulator : type;
  }
}
