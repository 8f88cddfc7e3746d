package dev.weft.internal.call;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The checked arguments of one call. Blocking calls refill one instance, so that they allocate
 * nothing. A buffer that this rank does not use is {@link MemorySegment#NULL}.
 */
public final class CallArguments {
  public static final int NO_RANK = -1;
  private static final long[] EVEN = {};

  private Operation operation = Operation.BARRIER;
  private MemorySegment in = MemorySegment.NULL;
  private MemorySegment out = MemorySegment.NULL;
  private @Nullable DType type;
  private @Nullable ReduceOp op;
  private int root = NO_RANK;
  private int source = NO_RANK;
  private long[] inCounts = EVEN;
  private long[] outCounts = EVEN;
  private List<MemorySegment> inBucket = List.of();
  private List<MemorySegment> outBucket = List.of();
  private CallOptions options = CallOptions.NONE;

  /** Every call sets this, so {@link #clear} need not. */
  @SuppressWarnings("ReferenceEquality") // Skips the barrier of a store that changes nothing.
  public CallArguments with(CallOptions options) {
    if (this.options != options) {
      this.options = options;
    }
    return this;
  }

  public CallArguments of(Operation operation, MemorySegment in, MemorySegment out) {
    this.operation = operation;
    this.in = in;
    this.out = out;
    return this;
  }

  public CallArguments reducing(DType type, ReduceOp op) {
    this.type = type;
    this.op = op;
    return this;
  }

  public CallArguments rootedAt(int root) {
    this.root = root;
    return this;
  }

  /** A side of the message that is absent has the peer {@link #NO_RANK}. */
  public CallArguments between(int destination, int source) {
    this.root = destination;
    this.source = source;
    return this;
  }

  /** Each rank's share of the input: elements if the call reduces, or else bytes. */
  public CallArguments withInCounts(long[] counts) {
    inCounts = counts;
    return this;
  }

  /** Each rank's share of the output, in bytes. */
  public CallArguments withOutCounts(long[] counts) {
    outCounts = counts;
    return this;
  }

  /** A list that this rank does not use is empty. */
  public CallArguments ofBucket(
      Operation operation, List<MemorySegment> in, List<MemorySegment> out) {
    this.operation = operation;
    inBucket = in;
    outBucket = out;
    return this;
  }

  /** Replaces the caller's lists and arrays with copies, so that the caller may reuse them. */
  public CallArguments copyLists() {
    inCounts = inCounts.length == 0 ? EVEN : inCounts.clone();
    outCounts = outCounts.length == 0 ? EVEN : outCounts.clone();
    inBucket = List.copyOf(inBucket);
    outBucket = List.copyOf(outBucket);
    return this;
  }

  /** Forgets the arguments, so that the user's buffers can be collected. */
  public void clear() {
    in = MemorySegment.NULL;
    out = MemorySegment.NULL;
    type = null;
    op = null;
    root = NO_RANK;
    source = NO_RANK;
    inCounts = EVEN;
    outCounts = EVEN;
    inBucket = List.of();
    outBucket = List.of();
  }

  public CallOptions options() {
    return options;
  }

  public Operation operation() {
    return operation;
  }

  public MemorySegment in() {
    return in;
  }

  public MemorySegment out() {
    return out;
  }

  public @Nullable DType type() {
    return type;
  }

  public @Nullable ReduceOp op() {
    return op;
  }

  /** The root, or the destination of a message, or {@link #NO_RANK}. */
  public int root() {
    return root;
  }

  public int source() {
    return source;
  }

  /** Empty unless this rank reads a bucket. */
  public List<MemorySegment> inBucket() {
    return inBucket;
  }

  /** Empty unless this rank writes a bucket. */
  public List<MemorySegment> outBucket() {
    return outBucket;
  }

  /** The one of the two lists that holds one rank's blocks. Its lengths are equal on all ranks. */
  public List<MemorySegment> bucketBlocks() {
    return operation == Operation.ALL_GATHER_BUCKET || outBucket.isEmpty() ? inBucket : outBucket;
  }

  /** The number of buffers in both lists. */
  public int bucketBuffers() {
    return inBucket.size() + outBucket.size();
  }

  public MemorySegment bucketBuffer(int index) {
    return index < inBucket.size() ? inBucket.get(index) : outBucket.get(index - inBucket.size());
  }

  public long inBytes() {
    return in.byteSize() + totalBytes(inBucket);
  }

  public long outBytes() {
    return out.byteSize() + totalBytes(outBucket);
  }

  /** The bytes of the input's block for a rank, when the input has one block per rank. */
  public long inBlockBytes(int rank, int size) {
    if (inCounts.length == 0) {
      return in.byteSize() / size;
    }
    return inCounts[rank] * (type == null ? 1 : type.byteSize());
  }

  public long outBlockBytes(int rank, int size) {
    return outCounts.length == 0 ? out.byteSize() / size : outCounts[rank];
  }

  /** The first word of the signature. */
  public long stamp(long sequence) {
    long stamp =
        operation.isPointToPoint()
            ? CallSignature.MESSAGE_STAMP
            : CallSignature.stamp(sequence, operation, type, op, root);
    return CallSignature.labelledStamp(stamp, options.label());
  }

  /** The second word of the signature, which is equal on all ranks that agree. */
  public long extent() {
    long extent = operation.listsLengths() ? listedExtent() : length();
    return CallSignature.labelledExtent(extent, options.label());
  }

  /** The length on which ranks agree, in a call that has no list of lengths. */
  public long length() {
    return switch (operation) {
      case ALL_TO_ALL_UNEVEN -> 0;
      case BROADCAST -> Math.max(in.byteSize(), out.byteSize());
      case SCATTER, REDUCE_SCATTER, RECV -> out.byteSize();
      default -> in.byteSize();
    };
  }

  private long listedExtent() {
    long extent = 0;
    List<MemorySegment> blocks = bucketBlocks();
    for (int i = 0; i < blocks.size(); i++) {
      extent = CallSignature.withLength(extent, blocks.get(i).byteSize());
    }
    for (int rank = 0; rank < inCounts.length; rank++) {
      extent = CallSignature.withLength(extent, inBlockBytes(rank, inCounts.length));
    }
    for (long bytes : outCounts) {
      extent = CallSignature.withLength(extent, bytes);
    }
    return extent;
  }

  private static long totalBytes(List<MemorySegment> bucket) {
    long bytes = 0;
    for (int i = 0; i < bucket.size(); i++) {
      bytes += bucket.get(i).byteSize();
    }
    return bytes;
  }
}
