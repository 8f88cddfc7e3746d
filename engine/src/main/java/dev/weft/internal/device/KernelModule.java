package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/**
 * One of Weft's files of PTX, loaded on a GPU. The driver compiles it, so users need no toolkit.
 */
final class KernelModule {
  /** The threads of a block, which the kernels' sources name too. */
  static final int THREADS = 256;

  private final CudaContext context;
  private final long module;
  private final long[] kernels;

  /** Loads every kernel now, because loading may wait for the kernels that are running. */
  KernelModule(CudaContext context, String resource, String... names) {
    this.context = context;
    long loaded = context.loadModule(read(resource));
    module = loaded;
    try {
      kernels = Arrays.stream(names).mapToLong(name -> context.function(loaded, name)).toArray();
    } catch (RuntimeException e) {
      context.unloadModule(loaded);
      throw e;
    }
  }

  /**
   * Queues a kernel, from any thread.
   *
   * @param kernel its place among the constructor's names
   * @param arguments the bits of each; the driver reads an int from the low end of its word
   */
  void launch(int kernel, int blocks, long stream, long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      // A pointer to each argument comes first, and then the arguments.
      MemorySegment words = arena.allocate(JAVA_LONG, 2L * arguments.length);
      for (int i = 0; i < arguments.length; i++) {
        long place = arguments.length + (long) i;
        words.setAtIndex(JAVA_LONG, i, words.address() + place * Long.BYTES);
        words.setAtIndex(JAVA_LONG, place, arguments[i]);
      }
      context.launch(kernels[kernel], blocks, THREADS, words, stream);
    }
  }

  void close() {
    context.unloadModule(module);
  }

  private static String read(String resource) {
    try (InputStream in = KernelModule.class.getResourceAsStream(resource)) {
      Objects.requireNonNull(in, "Weft's jar lacks " + resource + "; repack it with its resources");
      return new String(in.readAllBytes(), US_ASCII);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
