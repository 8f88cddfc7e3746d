package dev.weft.internal.scaling;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weft.internal.os.Pages;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Tells which addresses of this process are the same byte of one of Weft's shared files. */
final class SharedFiles {
  /** The file of an address that no peer can map. */
  static final long NONE = 0;

  private static final int ADDRESS_BITS = 48;
  private static final int OFFSET_BITS = 36;

  private record Mapped(long start, long end, long file, long offset) {}

  private final List<Mapped> mappings = new ArrayList<>();
  private final long[] starts;
  private final Map<Long, Long> lengths = new HashMap<>();

  SharedFiles() {
    Map<String, Long> numbers = new HashMap<>();
    try {
      for (String line : Files.readAllLines(Path.of("/proc/self/maps"), ISO_8859_1)) {
        if (line.contains("/memfd:weft") || line.contains("/dev/shm/#")) {
          String[] fields = line.replaceFirst("-", " ").split(" ", 7);
          long start = Long.parseLong(fields[0], 16);
          long file = numbers.computeIfAbsent(fields[5], inode -> numbers.size() + 1L);
          Mapped mapped =
              new Mapped(start, Long.parseLong(fields[1], 16), file, Long.parseLong(fields[3], 16));
          mappings.add(mapped);
          lengths.merge(file, mapped.offset + mapped.end - start, Math::max);
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    // The kernel lists them by address.
    starts = mappings.stream().mapToLong(Mapped::start).toArray();
  }

  /** The file of a byte, given its {@link #identity}. */
  static long fileOf(long identity) {
    return identity >>> ADDRESS_BITS == 0
        ? NONE
        : (identity - (1L << ADDRESS_BITS)) >>> OFFSET_BITS;
  }

  /** A number for the byte at an address, which is the same through every mapping of that byte. */
  long identity(long address) {
    int found = Arrays.binarySearch(starts, address);
    int index = found >= 0 ? found : -found - 2;
    if (index < 0 || address >= mappings.get(index).end) {
      return address;
    }
    Mapped mapped = mappings.get(index);
    long offset = mapped.offset + address - mapped.start;
    return (1L << ADDRESS_BITS) + (mapped.file << OFFSET_BITS) + offset;
  }

  /** The memory of a file. A large one begins with a hole, which takes none. */
  long bytesOf(long file) {
    long length = lengths.get(file);
    return length >= 2 * Pages.HUGE ? length - Pages.HUGE : length;
  }
}
