package dev.weft.internal.device;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.bindings.generated.nccl.Nccl;
import java.util.ArrayList;
import java.util.List;

/** What one rank launches for one call, in the order of the stream. Peers are NCCL's ranks. */
final class NcclPlan {
  /** Stands for the start of the scratch memory. No device pointer is negative. */
  static final long SCRATCH = Long.MIN_VALUE;

  /** About the most transfers that NCCL is given at once. */
  static final int GROUP_TRANSFERS = 1024;

  /** A function of NCCL's. */
  enum Kind {
    ALL_REDUCE("ncclAllReduce"),
    REDUCE_SCATTER("ncclReduceScatter"),
    REDUCE("ncclReduce"),
    ALL_GATHER("ncclAllGather"),
    BROADCAST("ncclBroadcast"),
    SEND("ncclSend"),
    RECV("ncclRecv");

    final String function;

    Kind(String function) {
      this.function = function;
    }
  }

  /** The arguments of one such function. The peer of a collective is its root. */
  record Transfer(Kind kind, long in, long out, long count, int type, int op, int peer) {
    static Transfer send(long in, long bytes, int peer) {
      return ofBytes(Kind.SEND, in, 0, bytes, peer);
    }

    static Transfer recv(long out, long bytes, int peer) {
      return ofBytes(Kind.RECV, 0, out, bytes, peer);
    }

    static Transfer ofBytes(Kind kind, long in, long out, long bytes, int peer) {
      return new Transfer(kind, in, out, bytes, Nccl.ncclUint8(), 0, peer);
    }
  }

  /** One launch. */
  sealed interface Step {}

  /** Transfers that NCCL runs together. None of them may need the result of another. */
  record Transfers(List<Transfer> all) implements Step {}

  /** The arguments of {@link FoldKernel#launch}. */
  record Fold(
      DType type,
      ReduceOp op,
      long source,
      long stride,
      int inputs,
      long target,
      long count,
      int ranks)
      implements Step {}

  private final List<Step> steps = new ArrayList<>(4);
  private List<Transfer> before = new ArrayList<>(2);
  private final List<Fold> folds = new ArrayList<>();
  private List<Transfer> after = new ArrayList<>();
  private long scratchInRound;
  private long scratchBytes;

  /** Adds to the transfers that begin the current round. Both ends leave out an empty one. */
  void add(Transfer transfer) {
    if (transfer.count() > 0) {
      before.add(transfer);
    }
  }

  /** Adds to the folds that follow those transfers. */
  void add(Fold fold) {
    if (fold.count() > 0) {
      folds.add(fold);
    }
  }

  /** Adds to the transfers that follow those folds, and end the round. */
  void addAfterFolds(Transfer transfer) {
    after.add(transfer);
  }

  /** The address of so much scratch memory, which is free again after the round. */
  long takeScratch(long bytes) {
    long address = SCRATCH + scratchInRound;
    scratchInRound += bytes;
    scratchBytes = Math.max(scratchBytes, scratchInRound);
    return address;
  }

  long scratchInRound() {
    return scratchInRound;
  }

  /** All ranks must end their rounds at the same places in a call. */
  void endRound() {
    if (!before.isEmpty()) {
      steps.add(new Transfers(before));
      before = new ArrayList<>();
    }
    if (!folds.isEmpty()) {
      steps.addAll(folds);
      folds.clear();
    }
    if (!after.isEmpty()) {
      steps.add(new Transfers(after));
      after = new ArrayList<>();
    }
    scratchInRound = 0;
  }

  List<Step> steps() {
    return steps;
  }

  long scratchBytes() {
    return scratchBytes;
  }
}
