package dev.weft.internal.call;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * What all ranks must agree on in a call, packed into the two words that every message carries. A
 * receiver compares them with its own. The group is not part of them, because each group has links
 * of its own.
 *
 * <pre>
 *         bit 63     44 43      40 39    34     33     32       28 27              0
 * stamp:  |    root    | operator |  type  | labelled | operation | sequence number |
 * </pre>
 *
 * <p>Operations, types and operators appear as explicit codes, so that the order of an enum's
 * constants does not matter. The code 0 means that the call has no type, or no operator.
 *
 * @param stamp the fields drawn above; the sequence number keeps only its low bits
 * @param extent the call's length in bytes. If ranks must also agree on something that has no field
 *     in the stamp, such as a list of lengths or a label, the top 24 bits hold a digest of that.
 * @param label the label behind that digest. It does not travel with messages, so it is {@link
 *     CallLabel#NONE} in a signature that was read from one.
 */
public record CallSignature(long stamp, long extent, CallLabel label) {
  private static final int SEQUENCE_BITS = 28;
  private static final int OPERATION_BITS = 5;
  private static final int TYPE_BITS = 6;
  private static final int OPERATOR_BITS = 4;

  private static final int OPERATION_SHIFT = SEQUENCE_BITS;
  private static final int LABELLED_SHIFT = OPERATION_SHIFT + OPERATION_BITS;
  private static final int TYPE_SHIFT = LABELLED_SHIFT + 1;
  private static final int OPERATOR_SHIFT = TYPE_SHIFT + TYPE_BITS;
  private static final int ROOT_SHIFT = OPERATOR_SHIFT + OPERATOR_BITS;
  private static final long SEQUENCE_MASK = (1L << SEQUENCE_BITS) - 1;

  private static final int DIGEST_SHIFT = Long.SIZE - CallLabel.DIGEST_BITS;
  private static final long BYTES_UNDER_DIGEST = (1L << DIGEST_SHIFT) - 1;

  /** A table, since a switch on the path of a call would load a class when the heap may be full. */
  private static final int[] OPERATOR_CODES = new int[ReduceOp.values().length];

  static {
    for (ReduceOp op : ReduceOp.values()) {
      OPERATOR_CODES[op.ordinal()] =
          switch (op) {
            case SUM -> 1;
            case PROD -> 2;
            case MIN -> 3;
            case MAX -> 4;
            case AVG -> 5;
            case BAND -> 6;
            case BOR -> 7;
            case BXOR -> 8;
          };
    }
  }

  /** The stamp of all point-to-point messages, which are matched only by their order on a link. */
  public static final long MESSAGE_STAMP = stamp(0, Operation.SEND, null, null, 0);

  /** The signature in a message. */
  public CallSignature(long stamp, long extent) {
    this(stamp, extent, CallLabel.NONE);
  }

  /** Packs the first word. A call without a root passes 0 or a negative number. */
  public static long stamp(
      long sequence, Operation operation, @Nullable DType type, @Nullable ReduceOp op, int root) {
    return (sequence & SEQUENCE_MASK)
        | ((long) operation.code() << OPERATION_SHIFT)
        | (type == null ? 0 : (long) TypeDescriptor.of(type).code() << TYPE_SHIFT)
        | (op == null ? 0 : (long) OPERATOR_CODES[op.ordinal()] << OPERATOR_SHIFT)
        | ((long) Math.max(root, 0) << ROOT_SHIFT);
  }

  /** The stamp of the same call with a label, which may be none. */
  public static long labelledStamp(long stamp, CallLabel label) {
    return label.digest() == 0 ? stamp : stamp | (1L << LABELLED_SHIFT);
  }

  /** The extent of the same call with a label, which may be none. */
  public static long labelledExtent(long extent, CallLabel label) {
    return extent ^ ((long) label.digest() << DIGEST_SHIFT);
  }

  /** One step of a digest, whose top bits are the best mixed. */
  static long mix(long digest, long value) {
    return ((digest ^ (digest >>> 29)) + value + 1) * 0x9e37_79b9_7f4a_7c15L;
  }

  /** Adds one more length to the extent of a call that has a list of them, which starts at 0. */
  static long withLength(long extent, long bytes) {
    return (mix(extent, bytes) & ~BYTES_UNDER_DIGEST) | ((extent + bytes) & BYTES_UNDER_DIGEST);
  }

  /** The whole sequence number, given that of a nearby call, such as the receiver's own. */
  public long sequenceNear(long nearby) {
    int unused = Long.SIZE - SEQUENCE_BITS;
    return nearby + (((stamp - nearby) << unused) >> unused);
  }

  public boolean isLabelled() {
    return field(LABELLED_SHIFT, 1) != 0;
  }

  /** The digest of the label of a call that has no list of lengths; 0 if it has no label. */
  public int labelDigest() {
    return isLabelled() ? (int) (extent >>> DIGEST_SHIFT) : 0;
  }

  /** The call's length, without any digest. */
  public long bytes() {
    Operation operation = operation();
    boolean hasDigest = isLabelled() || (operation != null && operation.listsLengths());
    return hasDigest ? extent & BYTES_UNDER_DIGEST : extent;
  }

  /** Like {@link CallLabel#describe}, also for a label whose text is not known here. */
  public String describeLabel() {
    return isLabelled() && label.digest() == 0 ? " with another label" : label.describe();
  }

  /** Null if the stamp holds no known code. */
  @Nullable Operation operation() {
    for (Operation operation : Operation.values()) {
      if (operation.code() == field(OPERATION_SHIFT, OPERATION_BITS)) {
        return operation;
      }
    }
    return null;
  }

  @Nullable DType type() {
    for (DType type : DType.values()) {
      if (TypeDescriptor.of(type).code() == field(TYPE_SHIFT, TYPE_BITS)) {
        return type;
      }
    }
    return null;
  }

  @Nullable ReduceOp op() {
    for (ReduceOp op : ReduceOp.values()) {
      if (OPERATOR_CODES[op.ordinal()] == field(OPERATOR_SHIFT, OPERATOR_BITS)) {
        return op;
      }
    }
    return null;
  }

  int root() {
    return (int) (stamp >>> ROOT_SHIFT);
  }

  /** The call as a user would write it, such as {@code allReduce(1000 x F32, SUM)}. */
  public String describe() {
    Operation operation = operation();
    if (operation == null) {
      return "an unknown call";
    }
    DType type = type();
    ReduceOp op = op();
    long bytes = bytes();
    long lengths = labelledExtent(extent, label) >>> DIGEST_SHIFT;
    String size = type == null ? bytes + " bytes" : bytes / type.byteSize() + " x " + type;
    String arguments =
        switch (operation) {
          case BARRIER, SPLIT, ALL_TO_ALL_UNEVEN -> "";
          default -> size;
        };
    return operation.label()
        + "("
        + arguments
        + (operation.listsLengths() ? " in lengths with digest " + Long.toHexString(lengths) : "")
        + (op == null ? "" : ", " + op)
        + (operation.hasRoot() ? ", root " + root() : "")
        + ")"
        + describeLabel();
  }

  private int field(int shift, int bits) {
    return (int) (stamp >>> shift) & ((1 << bits) - 1);
  }
}
