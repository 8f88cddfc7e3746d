package dev.weft.internal.device;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.device.NcclPlan.Fold;
import dev.weft.internal.device.NcclPlan.Kind;
import dev.weft.internal.device.NcclPlan.Transfer;
import java.lang.foreign.MemorySegment;

/**
 * Plans one reduction in which NCCL only moves bytes. Each rank gets one share of every rank's
 * input, folds those in rank order with Weft's kernel, and passes the result on. The cuts depend
 * only on values that all ranks agree on.
 */
final class FoldPlanner {
  /** The most scratch memory that one round uses. */
  private static final long ROUND_BYTES = 64L << 20;

  /** Up to this much from all ranks together, a launch costs more than folding everything. */
  private static final long SMALL_BYTES = 256 << 10;

  /** The kernel is fastest on multiples of this, and every element's size divides it. */
  private static final long UNIT = 16;

  private static final int EVERY_RANK = CallArguments.NO_RANK;

  private final NcclPlan plan;
  private final int rank;
  private final int size;
  private final DType type;
  private final ReduceOp op;
  private final long longestShare;
  private int transfersInRound;

  FoldPlanner(NcclPlan plan, int rank, int size, DType type, ReduceOp op) {
    this.plan = plan;
    this.rank = rank;
    this.size = size;
    this.type = type;
    this.op = op;
    longestShare = (ROUND_BYTES / size) & -UNIT;
  }

  /** Adds the call's buffer, or one of its bucket's. */
  void add(CallArguments call, MemorySegment in, MemorySegment out) {
    switch (call.operation()) {
      case ALL_REDUCE, ALL_REDUCE_BUCKET, REDUCE ->
          reduce(in.address(), out.address(), in.byteSize(), call.root());
      default -> {
        long[] blocks = new long[size];
        for (int other = 0; other < size; other++) {
          blocks[other] =
              call.operation().isBucket() ? out.byteSize() : call.inBlockBytes(other, size);
        }
        reduceScatter(in.address(), out.address(), blocks);
      }
    }
  }

  private void reduce(long in, long out, long bytes, int root) {
    long done = 0;
    if (bytes > SMALL_BYTES / size) {
      while (bytes - done >= UNIT * size) {
        long share = Math.min(longestShare, ((bytes - done) / size) & -UNIT);
        reduceInShares(in + done, out + done, share, root);
        done += share * size;
      }
    }
    for (; done < bytes; done += longestShare) {
      reduceWhole(in + done, out + done, Math.min(longestShare, bytes - done), root);
    }
  }

  private void reduceInShares(long in, long out, long share, int root) {
    long shares = takeScratch(share);
    for (int other = 0; other < size; other++) {
      plan.add(Transfer.send(in + other * share, share, other));
    }
    receiveFromAll(shares, share, share);
    if (root == EVERY_RANK) {
      long own = out + rank * share;
      fold(shares, share, own, share);
      plan.addAfterFolds(Transfer.ofBytes(Kind.ALL_GATHER, own, out, share, 0));
      return;
    }
    fold(shares, share, shares, share);
    plan.addAfterFolds(Transfer.send(shares, share, root));
    for (int other = 0; root == rank && other < size; other++) {
      plan.addAfterFolds(Transfer.recv(out + other * share, share, other));
    }
  }

  private void reduceWhole(long in, long out, long bytes, int root) {
    long shares = takeScratch(bytes);
    if (root == EVERY_RANK) {
      plan.add(Transfer.ofBytes(Kind.ALL_GATHER, in, shares, bytes, 0));
      fold(shares, bytes, out, bytes);
      return;
    }
    plan.add(Transfer.send(in, bytes, root));
    if (root == rank) {
      receiveFromAll(shares, bytes, bytes);
      fold(shares, bytes, out, bytes);
    }
  }

  private void reduceScatter(long in, long out, long[] blocks) {
    long longest = 0;
    for (long block : blocks) {
      longest = Math.max(longest, block);
    }
    for (long done = 0; done < longest; done += longestShare) {
      long stride = padded(Math.min(longestShare, longest - done));
      long shares = takeScratch(stride);
      long block = in;
      for (int other = 0; other < size; other++) {
        plan.add(Transfer.send(block + done, Math.clamp(blocks[other] - done, 0, stride), other));
        block += blocks[other];
      }
      long own = Math.clamp(blocks[rank] - done, 0, stride);
      receiveFromAll(shares, stride, own);
      fold(shares, stride, out + done, own);
    }
  }

  private void receiveFromAll(long shares, long stride, long bytes) {
    for (int other = 0; other < size; other++) {
      plan.add(Transfer.recv(shares + other * stride, bytes, other));
    }
  }

  private void fold(long shares, long stride, long target, long bytes) {
    plan.add(new Fold(type, op, shares, stride, size, target, bytes / type.byteSize(), size));
  }

  /** Finds room for one share from each rank, in a new round if this one is full. */
  private long takeScratch(long share) {
    long bytes = padded(share) * size;
    if (plan.scratchInRound() + bytes > ROUND_BYTES
        || transfersInRound >= NcclPlan.GROUP_TRANSFERS) {
      plan.endRound();
      transfersInRound = 0;
    }
    transfersInRound += 2 * size;
    return plan.takeScratch(bytes);
  }

  private static long padded(long bytes) {
    return (bytes + UNIT - 1) & -UNIT;
  }
}
