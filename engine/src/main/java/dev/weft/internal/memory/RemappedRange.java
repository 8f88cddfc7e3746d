package dev.weft.internal.memory;

import dev.weft.internal.os.Pages;

/**
 * A range of a shared file's memory that {@link Region#cutOff} has moved to fresh pages at the end
 * of the file. A peer that maps the file later reads these records to find the pages.
 *
 * @param recordOffset where in the file one page holds {@code start} and {@code bytes}
 * @param start where the range begins in the memory
 * @param bytes its length
 */
record RemappedRange(long recordOffset, long start, long bytes) {
  /** Where the fresh pages are in the file: aligned like the old ones, if huge pages may fit. */
  long fileOffset() {
    long first = recordOffset + Pages.BYTES;
    return bytes < Pages.HUGE ? first : first + ((start - first) & (Pages.HUGE - 1));
  }

  /** Where the next range's record goes. */
  long fileEnd() {
    return fileOffset() + bytes;
  }

  long end() {
    return start + bytes;
  }
}
