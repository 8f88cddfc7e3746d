package dev.weft.internal.call;

import dev.weft.DType;
import dev.weft.ReduceOp;
import org.jspecify.annotations.Nullable;

/**
 * What ranks must agree on in a call, packed into the two words that every message carries. The
 * group is implied by the lane.
 *
 * @param stamp from the top: 20 bits of root, 3 of operator, 4 of type, 5 of operation, and the low
 *     32 of the sequence number
 * @param extent the call's bytes; in calls with a list of lengths, under a digest of that list
 */
public record CallSignature(long stamp, long extent) {
  /** The most ranks that the root's field can tell apart. */
  public static final int MOST_RANKS = 1 << 20;

  private static final int OPERATION_SHIFT = 32;
  private static final int TYPE_SHIFT = 37;
  private static final int OPERATOR_SHIFT = 41;
  private static final int ROOT_SHIFT = 44;
  private static final long BYTES_UNDER_DIGEST = (1L << 40) - 1;

  /**
   * The stamp of every point-to-point message: their order on the link is all that matches them.
   */
  public static final long MESSAGE_STAMP = stamp(0, Operation.SEND, null, null, 0);

  public static long stamp(
      long sequence, Operation operation, @Nullable DType type, @Nullable ReduceOp op, int root) {
    return (sequence & 0xffff_ffffL)
        | ((long) operation.ordinal() << OPERATION_SHIFT)
        | (type == null ? 0 : (type.ordinal() + 1L) << TYPE_SHIFT)
        | (op == null ? 0 : (op.ordinal() + 1L) << OPERATOR_SHIFT)
        | ((long) Math.max(root, 0) << ROOT_SHIFT);
  }

  /** Adds one more length to the extent of a call that has a list of them, which starts at 0. */
  static long withLength(long extent, long bytes) {
    long digest = ((extent ^ (extent >>> 29)) + bytes + 1) * 0x9e37_79b9_7f4a_7c15L;
    return (digest & ~BYTES_UNDER_DIGEST) | ((extent + bytes) & BYTES_UNDER_DIGEST);
  }

  /** The low 32 bits of the sequence number. */
  public long sequence() {
    return stamp & 0xffff_ffffL;
  }

  /** The call as a user would write it, such as {@code allReduce(1000 x F32, SUM)}. */
  public String describe() {
    Operation operation = decode(Operation.values(), (stamp >>> OPERATION_SHIFT) & 31);
    if (operation == null) {
      return "an unknown call";
    }
    DType type = decode(DType.values(), ((stamp >>> TYPE_SHIFT) & 15) - 1);
    ReduceOp op = decode(ReduceOp.values(), ((stamp >>> OPERATOR_SHIFT) & 7) - 1);
    boolean listed =
        operation == Operation.ALL_REDUCE_BUCKET
            || operation == Operation.ALL_GATHER_UNEVEN
            || operation == Operation.REDUCE_SCATTER_UNEVEN;
    long bytes = listed ? extent & BYTES_UNDER_DIGEST : extent;
    String size = type == null ? bytes + " bytes" : bytes / type.byteSize() + " x " + type;
    String arguments =
        switch (operation) {
          case BARRIER, SPLIT, ALL_TO_ALL_UNEVEN -> "";
          default -> size;
        };
    return operation.label()
        + "("
        + arguments
        + (listed ? " in lengths with digest " + Long.toHexString(extent >>> 40) : "")
        + (op == null ? "" : ", " + op)
        + (operation.hasRoot() ? ", root " + (stamp >>> ROOT_SHIFT) : "")
        + ")";
  }

  private static <T> @Nullable T decode(T[] values, long index) {
    return index >= 0 && index < values.length ? values[(int) index] : null;
  }
}
