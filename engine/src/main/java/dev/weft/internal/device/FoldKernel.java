package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Launches {@code fold.cu}, which gives the canonical result on a GPU for every type and operator.
 * The driver compiles its PTX, so users need no toolkit. Any thread may launch it.
 */
final class FoldKernel {
  private static final int THREADS = 256;
  private static final int BYTES_PER_THREAD = 16;

  /** Enough to fill any GPU many times over. Beyond that, each thread takes several turns. */
  private static final int MOST_BLOCKS = 8192;

  private final CudaContext context;
  private final long module;
  private final long function;

  /**
   * Compiles and loads the kernel. Loading may wait for the kernels that are running, so it must
   * not happen while one of NCCL's waits for this rank.
   */
  FoldKernel(CudaContext context) {
    this.context = context;
    module = context.loadModule(ptx());
    try {
      function = context.function(module, "weft_fold");
    } catch (RuntimeException e) {
      context.unloadModule(module);
      throw e;
    }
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
    int blocks = (int) Math.min(MOST_BLOCKS, Math.ceilDiv(bytes, THREADS * BYTES_PER_THREAD));
    long[] values = {
      source, strideBytes, target, bytes, inputs, ranks, TypeDescriptor.of(type).code(), code(op)
    };
    try (Arena arena = Arena.ofConfined()) {
      // The driver takes a pointer to each argument. It reads an int from the low end of its word.
      MemorySegment words = arena.allocate(JAVA_LONG, 2L * values.length);
      for (int i = 0; i < values.length; i++) {
        long value = values.length + i;
        words.setAtIndex(JAVA_LONG, i, words.address() + value * Long.BYTES);
        words.setAtIndex(JAVA_LONG, value, values[i]);
      }
      context.launch(function, blocks, THREADS, words, stream);
    }
  }

  /** No launch may be queued. */
  void close() {
    context.unloadModule(module);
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

  private static String ptx() {
    try (InputStream in = FoldKernel.class.getResourceAsStream("fold.ptx")) {
      Objects.requireNonNull(in, "Weft's jar lacks fold.ptx; keep its resources when repacking it");
      return new String(in.readAllBytes(), US_ASCII);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
