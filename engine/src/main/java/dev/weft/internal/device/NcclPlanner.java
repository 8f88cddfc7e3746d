package dev.weft.internal.device;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import dev.weft.internal.device.NcclPlan.Fold;
import dev.weft.internal.device.NcclPlan.Kind;
import dev.weft.internal.device.NcclPlan.Transfer;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Turns a group's calls into NCCL's. A reduction is handed to NCCL only where its result is one
 * that Weft promises, and {@link FoldPlanner} takes the others.
 */
final class NcclPlanner {
  private static final int NONE = -1;

  private final int rank;
  private final int size;
  private final boolean anyOrder;

  /**
   * @param anyOrder whether sums may differ from the canonical result in the order of additions
   */
  NcclPlanner(int rank, int size, boolean anyOrder) {
    this.rank = rank;
    this.size = size;
    this.anyOrder = anyOrder;
  }

  /** One end of a message, on a communicator whose rank 0 is the sender. */
  static NcclPlan message(MemorySegment buffer, boolean sends) {
    NcclPlan plan = new NcclPlan();
    plan.add(
        sends
            ? Transfer.send(buffer.address(), buffer.byteSize(), 1)
            : Transfer.recv(buffer.address(), buffer.byteSize(), 0));
    plan.endRound();
    return plan;
  }

  /**
   * @param aligned whether the buffers of all ranks start at multiples of the element's size, as
   *     NCCL's arithmetic needs
   */
  NcclPlan collective(CallArguments call, boolean aligned) {
    NcclPlan plan = new NcclPlan();
    DType type = call.type();
    ReduceOp op = call.op();
    FoldPlanner folding =
        type == null || op == null || size == 1 || (aligned && isNcclsToReduce(type, op))
            ? null
            : new FoldPlanner(plan, rank, size, type, op);
    boolean isBucket = call.operation().isBucket();
    int buffers = isBucket ? call.bucketBlocks().size() : 1;
    for (int i = 0; i < buffers; i++) {
      MemorySegment in = call.inBucket().isEmpty() ? call.in() : call.inBucket().get(i);
      MemorySegment out = call.outBucket().isEmpty() ? call.out() : call.outBucket().get(i);
      if (folding != null) {
        folding.add(call, in, out);
        continue;
      }
      if (type == null) {
        addCopy(plan, call, in, out);
      } else if (size == 1) {
        // A group of one returns its input unchanged.
        plan.add(Transfer.ofBytes(Kind.ALL_GATHER, in.address(), out.address(), in.byteSize(), 0));
      } else {
        addReduction(plan, call, in, out);
      }
      if ((i + 1) % NcclPlan.GROUP_TRANSFERS == 0) {
        plan.endRound();
      }
    }
    plan.endRound();
    return plan;
  }

  /**
   * NCCL's integers are exact. Its floating-point MIN and MAX skip a NaN, it rounds narrow types at
   * every step, and it adds in an order of its own.
   */
  private boolean isNcclsToReduce(DType type, ReduceOp op) {
    if (isFloating(type)) {
      return anyOrder && (op == ReduceOp.SUM || op == ReduceOp.AVG);
    }
    return typeCode(type) != NONE && opCode(op) != NONE;
  }

  private void addCopy(NcclPlan plan, CallArguments call, MemorySegment in, MemorySegment out) {
    int root = call.root();
    switch (call.operation()) {
      case ALL_GATHER, ALL_GATHER_BUCKET ->
          plan.add(
              Transfer.ofBytes(Kind.ALL_GATHER, in.address(), out.address(), in.byteSize(), 0));
      case BROADCAST, BROADCAST_BUCKET -> {
        MemorySegment data = root == rank ? in : out;
        plan.add(
            Transfer.ofBytes(
                Kind.BROADCAST, data.address(), data.address(), data.byteSize(), root));
      }
      case ALL_GATHER_UNEVEN -> {
        long block = out.address();
        for (int other = 0; other < size; other++) {
          long bytes = call.outBlockBytes(other, size);
          long source = other == rank ? in.address() : block;
          plan.add(Transfer.ofBytes(Kind.BROADCAST, source, block, bytes, other));
          block += bytes;
        }
      }
      case GATHER -> {
        plan.add(Transfer.send(in.address(), in.byteSize(), root));
        if (root == rank) {
          receiveBlocks(plan, call);
        }
      }
      case SCATTER -> {
        if (root == rank) {
          sendBlocks(plan, call);
        }
        plan.add(Transfer.recv(out.address(), out.byteSize(), root));
      }
      case ALL_TO_ALL, ALL_TO_ALL_UNEVEN -> {
        sendBlocks(plan, call);
        receiveBlocks(plan, call);
      }
      default -> throw new IllegalArgumentException(call.operation() + " has no device buffers");
    }
  }

  /** NCCL copies what a rank sends to itself, unless that is in place already. */
  private void sendBlocks(NcclPlan plan, CallArguments call) {
    long block = call.in().address();
    for (int other = 0; other < size; other++) {
      long bytes = call.inBlockBytes(other, size);
      plan.add(Transfer.send(block, bytes, other));
      block += bytes;
    }
  }

  private void receiveBlocks(NcclPlan plan, CallArguments call) {
    long block = call.out().address();
    for (int other = 0; other < size; other++) {
      long bytes = call.outBlockBytes(other, size);
      plan.add(Transfer.recv(block, bytes, other));
      block += bytes;
    }
  }

  private void addReduction(
      NcclPlan plan, CallArguments call, MemorySegment in, MemorySegment out) {
    DType type = Objects.requireNonNull(call.type());
    ReduceOp op = Objects.requireNonNull(call.op());
    Operation operation = call.operation();
    if (operation == Operation.REDUCE_SCATTER_UNEVEN) {
      long block = in.address();
      for (int other = 0; other < size; other++) {
        long bytes = call.inBlockBytes(other, size);
        long target = other == rank ? out.address() : block;
        plan.add(reduction(Kind.REDUCE, block, target, bytes, type, op, other));
        block += bytes;
      }
    } else if (operation == Operation.REDUCE) {
      // NCCL writes to the output only on the root.
      long target = call.root() == rank ? out.address() : in.address();
      plan.add(reduction(Kind.REDUCE, in.address(), target, in.byteSize(), type, op, call.root()));
    } else {
      boolean all = operation == Operation.ALL_REDUCE || operation == Operation.ALL_REDUCE_BUCKET;
      Kind kind = all ? Kind.ALL_REDUCE : Kind.REDUCE_SCATTER;
      plan.add(reduction(kind, in.address(), out.address(), out.byteSize(), type, op, 0));
    }
    if (isFloating(type)) {
      // NCCL's NaN is not Weft's, and its own average would scale each value before the sum.
      long count = out.byteSize() / type.byteSize();
      plan.add(new Fold(type, op, out.address(), 0, 1, out.address(), count, size));
    }
  }

  private static Transfer reduction(
      Kind kind, long in, long out, long bytes, DType type, ReduceOp op, int root) {
    DType part = type == DType.COMPLEX64 ? DType.F32 : type;
    return new Transfer(kind, in, out, bytes / part.byteSize(), typeCode(part), opCode(op), root);
  }

  private static boolean isFloating(DType type) {
    return type == DType.F32 || type == DType.F64 || type == DType.COMPLEX64;
  }

  private static int typeCode(DType type) {
    return switch (type) {
      case I8 -> Nccl.ncclInt8();
      case U8 -> Nccl.ncclUint8();
      case I32 -> Nccl.ncclInt32();
      case U32 -> Nccl.ncclUint32();
      case I64 -> Nccl.ncclInt64();
      case U64 -> Nccl.ncclUint64();
      case F32 -> Nccl.ncclFloat32();
      case F64 -> Nccl.ncclFloat64();
      default -> NONE;
    };
  }

  private static int opCode(ReduceOp op) {
    return switch (op) {
      case SUM, AVG -> Nccl.ncclSum();
      case PROD -> Nccl.ncclProd();
      case MIN -> Nccl.ncclMin();
      case MAX -> Nccl.ncclMax();
      default -> NONE;
    };
  }
}
