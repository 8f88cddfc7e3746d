package dev.weft.internal.os;

import java.util.Locale;

/** The kernel refused a call. */
public final class SystemCallException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int errno;

  SystemCallException(String call, int errno) {
    super(call.toLowerCase(Locale.ROOT) + ": " + describe(errno));
    this.errno = errno;
  }

  /** Whether the kernel or a sandbox lacks or forbids the call, so that a retry is of no use. */
  public boolean isUnsupported() {
    return switch (errno) {
      case 1, 2, 13, 21, 22, 30, 38, 95 -> true;
      default -> false;
    };
  }

  /** Whether this process ran out of descriptors, memory or mappings. */
  boolean isShortage() {
    return errno == 12 || errno == 23 || errno == 24;
  }

  private static String describe(int errno) {
    return switch (errno) {
      case 1, 13 -> "permission denied";
      case 2, 3 -> "no such file or process";
      case 12 -> "out of memory or of mappings (see ulimit -v and vm.max_map_count)";
      case 23, 24 -> "too many open files (raise ulimit -n for more descriptors)";
      case 27 -> "file too large (raise ulimit -f)";
      case 28 -> "no space left";
      default -> "error number " + errno;
    };
  }
}
