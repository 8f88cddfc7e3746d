package dev.weft.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.os.Linux.Call;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A file in memory that has no name in any directory, so that it vanishes with its last user,
 * however that user ends. Other processes of the same user reach it through {@code /proc}.
 */
public final class MemoryFile implements AutoCloseable {
  private static final String NAME = "weft";
  private static final String TMPFS = "/dev/shm";
  private static final int AT_FDCWD = -100;
  private static final int O_RDWR = 2;
  private static final int O_CLOEXEC = 0x80000;
  private static final int O_PATH = 0x200000;
  private static final int O_TMPFILE =
      System.getProperty("os.arch", "").equals("aarch64") ? 0x404000 : 0x410000;
  private static final int MFD_CLOEXEC_ALLOW_SEALING = 3;
  private static final int F_ADD_SEALS = 1033;
  private static final int F_SEAL_SHRINK = 2;
  private static final int FALLOC_PUNCH_HOLE_KEEP_SIZE = 3;
  private static final int SEEK_END = 2;
  private static final int OWNER_ONLY = 0b110_000_000;

  /** A signal undoes a whole reservation, so a large one would never end under a profiler. */
  private static final long RESERVATION_STEP = 4L << 20;

  private final boolean inTmpfs;
  private int descriptor;

  private MemoryFile(long descriptor, boolean inTmpfs) {
    this.descriptor = (int) descriptor;
    this.inTmpfs = inTmpfs;
  }

  /** An empty memfd or, where a sandbox forbids those, an unnamed file in {@code /dev/shm}. */
  public static MemoryFile create() {
    try (Arena arena = Arena.ofConfined()) {
      long name = arena.allocateFrom(NAME).address();
      long file = Linux.require(Call.MEMFD_CREATE, name, MFD_CLOEXEC_ALLOW_SEALING, 0, 0, 0, 0);
      Linux.call(Call.FCHMOD, file, OWNER_ONLY, 0);
      // Touching a mapping beyond a shrunken file would be SIGBUS.
      Linux.call(Call.FCNTL, file, F_ADD_SEALS, F_SEAL_SHRINK);
      return new MemoryFile(file, false);
    } catch (SystemCallException e) {
      if (!e.isUnsupported()) {
        throw e;
      }
      return new MemoryFile(open(TMPFS, O_TMPFILE | O_RDWR), true);
    }
  }

  /** Opens another process's file, or returns null if the descriptor now means something else. */
  public static @Nullable MemoryFile openOf(long pid, int descriptor) {
    // A descriptor may have been reused for a pipe or a device, which merely opening can disturb.
    // O_PATH holds on to the file without opening it.
    long held = open("/proc/" + pid + "/fd/" + descriptor, O_PATH);
    try {
      String path = "/proc/self/fd/" + held;
      String target = Files.readSymbolicLink(Path.of(path)).toString();
      boolean memfd = target.equals("/memfd:" + NAME + " (deleted)");
      boolean unnamed = target.contains("/shm/#") && target.endsWith(" (deleted)");
      return memfd || unnamed ? new MemoryFile(open(path, O_RDWR), unnamed) : null;
    } catch (IOException e) {
      return null;
    } finally {
      Linux.call(Call.CLOSE, held, 0, 0);
    }
  }

  public int descriptor() {
    return descriptor;
  }

  /** Whether the file counts against the size of {@code /dev/shm}. */
  public boolean isInTmpfs() {
    return inTmpfs;
  }

  public long size() {
    return Linux.require(Call.LSEEK, descriptor, 0, SEEK_END, 0, 0, 0);
  }

  /** Lengthens the file without giving it pages. */
  public void grow(long bytes) {
    Linux.require(Call.FTRUNCATE, descriptor, bytes, 0, 0, 0, 0);
  }

  /** Gives a range its pages now, so that a lack of space is an exception and never SIGBUS. */
  public void reserve(long offset, long bytes) {
    for (long done = 0; done < bytes; done += RESERVATION_STEP) {
      long step = Math.min(RESERVATION_STEP, bytes - done);
      Linux.require(Call.FALLOCATE, descriptor, 0, offset + done, step, 0, 0);
    }
  }

  /** Frees a range's pages. It reads as zeros afterwards. */
  public void discard(long offset, long bytes) {
    Linux.call(Call.FALLOCATE, descriptor, FALLOC_PUNCH_HOLE_KEEP_SIZE, offset, bytes, 0, 0);
  }

  /** Reads words. Those beyond the end of the file are zero. */
  public long[] read(long offset, int words) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = arena.allocate(JAVA_LONG, words);
      Linux.require(Call.PREAD, descriptor, buffer.address(), buffer.byteSize(), offset, 0, 0);
      return buffer.toArray(JAVA_LONG);
    }
  }

  /** Writes words that lie within one page. */
  public void write(long offset, long... words) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = arena.allocateFrom(JAVA_LONG, words);
      Linux.require(Call.PWRITE, descriptor, buffer.address(), buffer.byteSize(), offset, 0, 0);
    }
  }

  /** Closes the descriptor. Mappings stay valid. Repeating it is harmless. */
  @Override
  public synchronized void close() {
    if (descriptor >= 0) {
      Linux.call(Call.CLOSE, descriptor, 0, 0);
      descriptor = -1;
    }
  }

  private static long open(String path, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      long name = arena.allocateFrom(path).address();
      return Linux.require(Call.OPENAT, AT_FDCWD, name, flags | O_CLOEXEC, OWNER_ONLY, 0, 0);
    }
  }
}
