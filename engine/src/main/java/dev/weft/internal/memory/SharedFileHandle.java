package dev.weft.internal.memory;

/**
 * The layout of a <em>handle</em>, the {@code long} by which peers find a shared file. It holds the
 * file's descriptor, a serial number that tells the file from a later one with that descriptor, and
 * the number of {@link RemappedRange}s so far.
 *
 * <pre>
 * bit 63  62 ....... 48  47 ............ 22  21 ......... 0
 *      0  ranges moved   serial, never zero  the descriptor
 * </pre>
 */
final class SharedFileHandle {
  static final long NONE = 0;
  static final int MOST_REMAPS = (1 << 15) - 1;
  static final int LARGEST_DESCRIPTOR = (1 << 22) - 1;

  private static final int SERIALS = (1 << 26) - 1;

  private SharedFileHandle() {}

  static long of(long serial, int descriptor) {
    return (((serial % SERIALS) + 1) << 22) | descriptor;
  }

  static long withRemapCount(long handle, int remaps) {
    return (handle & ((1L << 48) - 1)) | ((long) remaps << 48);
  }

  static int remapCount(long handle) {
    return (int) (handle >>> 48);
  }

  static int descriptor(long handle) {
    return (int) (handle & LARGEST_DESCRIPTOR);
  }
}
