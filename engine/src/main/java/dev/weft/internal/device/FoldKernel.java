package dev.weft.internal.device;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor;

/**
 * Launches {@code fold.cu}, which gives the canonical result on a GPU for every type and operator.
 * Any thread may launch it.
 */
final class FoldKernel {
  private static final int BYTES_PER_THREAD = 16;

  /** Enough to fill any GPU many times over. Beyond that, each thread takes several turns. */
  private static final int MOST_BLOCKS = 8192;

  private final KernelModule module;

  /**
   * Compiles and loads the kernel. Loading may wait for the kernels that are running, so it must
   * not happen while one of NCCL's waits for this rank.
   */
  FoldKernel(CudaContext context) {
    module = new KernelModule(context, "fold.ptx", "weft_fold");
  }

  /**
   * Queues a fold of {@code inputs} shares of {@code count} elements. Share k lies at {@code source
   * + k * strideBytes}, and the target is one of them or overlaps none. Any alignment works, and 16
   * bytes is the fastest. Even a single share gets the canonical NaN and BOOL.
   *
   * @param ranks what AVG divides by
   */
  void launch(
      DType type,
      ReduceOp op,
      long source,
      long strideBytes,
      int inputs,
      long target,
      long count,
      int ranks,
      long stream) {
    long bytes = count * type.byteSize();
    if (bytes == 0) {
      return;
    }
    long blocks = Math.ceilDiv(bytes, KernelModule.THREADS * BYTES_PER_THREAD);
    int typeCode = TypeDescriptor.of(type).code();
    module.launch(
        0,
        (int) Math.min(MOST_BLOCKS, blocks),
        stream,
        source,
        strideBytes,
        target,
        bytes,
        inputs,
        ranks,
        typeCode,
        code(op));
  }

  /** No launch may be queued. */
  void close() {
    module.close();
  }

  private static int code(ReduceOp op) {
    return switch (op) {
      case SUM -> 0;
      case PROD -> 1;
      case MIN -> 2;
      case MAX -> 3;
      case AVG -> 4;
      case BAND -> 5;
      case BOR -> 6;
      case BXOR -> 7;
    };
  }
}
