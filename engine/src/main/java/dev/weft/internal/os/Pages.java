package dev.weft.internal.os;

import dev.weft.internal.os.Linux.Call;
import java.lang.foreign.MemorySegment;

/** Mappings in this process's address space. Addresses and lengths are whole pages. */
public final class Pages {
  /** The size of a huge page, and the alignment that a mapping needs to get them. */
  public static final long HUGE = 2L << 20;

  private static final int PROT_NONE = 0;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_SHARED = 0x01;
  private static final int MAP_FIXED = 0x10;
  private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
  private static final int MAP_NORESERVE = 0x4000;
  private static final int MREMAP_MAYMOVE_FIXED = 3;
  private static final int MADV_NORMAL = 0;
  private static final int MADV_POPULATE_READ = 22;
  private static final int MADV_COLLAPSE = 25;
  private static final long LARGEST_PAGE = 64 << 10;

  /** The size of a page. */
  public static final long BYTES = pageBytes();

  private Pages() {}

  /** Rounds up to a multiple of {@code unit}, a power of two. */
  public static long roundUp(long value, long unit) {
    return (value + unit - 1) & -unit;
  }

  /** Memory at an address, as a plain native segment that nothing guards against unmapping. */
  @SuppressWarnings("restricted")
  public static MemorySegment at(long address, long bytes) {
    return MemorySegment.ofAddress(address).reinterpret(bytes);
  }

  /** Maps part of a file, at an address that allows huge pages if the part is large enough. */
  public static long map(MemoryFile file, long offset, long bytes) {
    if (bytes < HUGE) {
      return Linux.require(
          Call.MMAP, 0, bytes, PROT_READ_WRITE, MAP_SHARED, file.descriptor(), offset);
    }
    long room = bytes + HUGE;
    long start = Linux.require(Call.MMAP, 0, room, PROT_NONE, MAP_PRIVATE_ANONYMOUS, -1, 0);
    long address = start + ((offset - start) & (HUGE - 1));
    try {
      mapAt(address, file, offset, bytes);
    } catch (SystemCallException e) {
      unmap(start, room);
      throw e;
    }
    unmap(start, address - start);
    unmap(address + bytes, start + room - (address + bytes));
    return address;
  }

  /** Maps part of a file in place of what is at {@code address}. */
  public static void mapAt(long address, MemoryFile file, long offset, long bytes) {
    Linux.require(
        Call.MMAP,
        address,
        bytes,
        PROT_READ_WRITE,
        MAP_SHARED | MAP_FIXED,
        file.descriptor(),
        offset);
  }

  /** Maps zeroed memory that no other process can reach. */
  public static long mapPrivate(long bytes) {
    return Linux.require(Call.MMAP, 0, bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
  }

  /**
   * Maps zeros in place of what is at {@code address}, in one step for all other threads. They take
   * no memory until they are written. If the kernel has no room for them, the old pages stay.
   */
  public static void mapZerosAt(long address, long bytes) {
    int flags = MAP_PRIVATE_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    Linux.call(Call.MMAP, address, bytes, PROT_READ_WRITE, flags, -1, 0);
  }

  /** Moves a mapping in place of what is at {@code to}, in one step for all other threads. */
  public static void move(long from, long to, long bytes) {
    Linux.require(Call.MREMAP, from, bytes, bytes, MREMAP_MAYMOVE_FIXED, to, 0);
  }

  public static void unmap(long address, long bytes) {
    if (bytes > 0) {
      Linux.call(Call.MUNMAP, address, bytes, 0);
    }
  }

  /** Fills the page tables now, so that first use does not fault. Older kernels ignore it. */
  public static void populate(long address, long bytes) {
    Linux.call(Call.MADVISE, address, bytes, MADV_POPULATE_READ);
  }

  /** Asks for huge pages under a range, and tells whether the kernel gave them. */
  public static boolean collapse(long address, long bytes) {
    return Linux.call(Call.MADVISE, address, bytes, MADV_COLLAPSE) == 0;
  }

  private static long pageBytes() {
    if (Linux.X86) {
      return 4096;
    }
    if (!Linux.isAvailable()) {
      return LARGEST_PAGE;
    }
    // Advice on an empty range is refused only for its alignment.
    long bytes = 4096;
    while (bytes < LARGEST_PAGE && Linux.call(Call.MADVISE, bytes, 0, MADV_NORMAL) != 0) {
      bytes *= 2;
    }
    return bytes;
  }
}
