package dev.weft.internal.memory;

/**
 * The word by which peers find a shared file.
 *
 * <pre>
 * bit 63  62 ....... 48  47 ............ 22  21 ......... 0
 *      0  cut-offs made  serial, never zero  the descriptor
 * </pre>
 */
final class SharedFileHandle {
  static final long NONE = 0;
  static final int MOST_CUTS = (1 << 15) - 1;
  static final int LARGEST_DESCRIPTOR = (1 << 22) - 1;

  private static final int SERIALS = (1 << 26) - 1;

  private SharedFileHandle() {}

  static long of(long serial, int descriptor) {
    return (((serial % SERIALS) + 1) << 22) | descriptor;
  }

  static long withCuts(long handle, int cuts) {
    return (handle & ((1L << 48) - 1)) | ((long) cuts << 48);
  }

  static int cuts(long handle) {
    return (int) (handle >>> 48);
  }

  static int descriptor(long handle) {
    return (int) (handle & LARGEST_DESCRIPTOR);
  }
}
