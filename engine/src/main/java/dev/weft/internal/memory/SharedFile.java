package dev.weft.internal.memory;

import dev.weft.WeftException;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.Linux;
import dev.weft.internal.os.MemoryFile;
import dev.weft.internal.os.NumaNodes;
import dev.weft.internal.os.Pages;
import dev.weft.internal.os.Proc;
import dev.weft.internal.os.SystemCallException;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Zeroed memory that this process owns and that others can map through {@link Mapping#of}. */
public final class SharedFile {
  /** Smaller reservations are not worth reading the kernel's statistics for. */
  private static final long CHECKED_BYTES = 8L << 20;

  private static final long CHECK_INTERVAL = 64L << 20;

  private static final AtomicLong SERIAL = new AtomicLong();

  private final MemoryFile file;
  private final Mapping mapping;
  private final long handle;

  private SharedFile(MemoryFile file, long bytes, boolean withPages) {
    this.file = file;
    this.handle = SharedFileHandle.of(SERIAL.getAndIncrement(), file.descriptor());
    long offset = Mapping.memoryOffset(bytes);
    file.grow(offset + bytes);
    file.write(0, Mapping.FORMAT, ProcessId.SELF.nonce(), handle, bytes);
    this.mapping = new Mapping(file, bytes);
    try {
      if (withPages) {
        reserve(file, mapping.address(), offset, bytes);
      }
    } catch (RuntimeException | Error e) {
      mapping.unmap();
      throw e;
    }
  }

  /**
   * Reserves memory, rounded up to whole pages.
   *
   * @return null if this system has no memory that can be shared
   * @throws WeftException with the bytes needed, if there is not enough
   */
  public static @Nullable SharedFile create(long bytes) {
    return create(bytes, true);
  }

  /** Like {@link #create}, but leaves the pages to those who {@link #join}. */
  public static @Nullable SharedFile createEmpty(long bytes) {
    return create(bytes, false);
  }

  /**
   * Maps all of a file from {@link #createEmpty}, and gives one part of it this process's pages.
   *
   * @throws IOException if the file is gone or out of reach, or the system has no pages for it
   */
  public static Mapping join(ProcessId owner, long handle, long partOffset, long partBytes)
      throws IOException {
    HeapReserve.requireRoom();
    try (MemoryFile file = Mapping.open(owner, handle)) {
      Mapping mapping = Mapping.of(file, owner, handle, false);
      try {
        Objects.checkFromIndexSize(partOffset, partBytes, mapping.byteSize());
        long offset = Mapping.memoryOffset(mapping.byteSize()) + partOffset;
        reserve(file, mapping.address() + partOffset, offset, partBytes);
        return mapping;
      } catch (RuntimeException | Error e) {
        mapping.unmap();
        throw e;
      }
    } catch (SystemCallException | WeftException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  private static @Nullable SharedFile create(long bytes, boolean withPages) {
    if (!Linux.isAvailable()) {
      return null;
    }
    requireRoom(bytes, 0);
    HeapReserve.requireRoom();
    MemoryFile file;
    try {
      file = MemoryFile.create();
    } catch (SystemCallException e) {
      if (e.isUnsupported()) {
        return null;
      }
      throw shortage(bytes, e, "");
    }
    if (file.descriptor() > SharedFileHandle.LARGEST_DESCRIPTOR) {
      file.close();
      throw shortage(bytes, "this process has millions of open files; close some");
    }
    try {
      return new SharedFile(file, Pages.roundUp(bytes, Pages.BYTES), withPages);
    } catch (SystemCallException e) {
      file.close();
      String remedy =
          file.isInTmpfs()
              ? "; enlarge /dev/shm (docker run --shm-size) or allow memfd_create"
              : "";
      throw shortage(bytes, e, remedy);
    } catch (RuntimeException | Error e) {
      file.close();
      throw e;
    }
  }

  public long handle() {
    return handle;
  }

  public Mapping mapping() {
    return mapping;
  }

  /** Gives up the descriptor, so that nobody else can map the memory. Existing mappings stay. */
  public void withdraw() {
    file.close();
  }

  /** To be called once. Peers that have mapped the memory keep it, unchanged, until they unmap. */
  public void close() {
    close(false);
  }

  void close(boolean leaveZeros) {
    mapping.markClosed();
    if (leaveZeros) {
      mapping.replaceWithZeros();
    } else {
      mapping.unmap();
    }
    file.close();
  }

  MemoryFile file() {
    return file;
  }

  /** Puts pages under a range of the file that is mapped at {@code address}. */
  static void reserve(MemoryFile file, long address, long offset, long bytes) {
    NumaNodes.preferOwnNode(address, bytes);
    // Room is checked as it goes, because the other ranks of the host are taking theirs meanwhile.
    for (long done = 0; done < bytes; ) {
      requireRoom(bytes, done);
      long next = Math.min(bytes, ((offset + done + CHECK_INTERVAL) & -Pages.HUGE) - offset);
      reserveStep(file, address + done, offset + done, next - done);
      done = next;
    }
  }

  /** A memfd has no limit of its own: asking for too much would wake the out-of-memory killer. */
  static void requireRoom(long bytes, long reserved) {
    if (bytes >= CHECKED_BYTES) {
      long available = reserved + Proc.availableMemory();
      if (bytes > available) {
        throw shortage(
            bytes,
            "only "
                + available
                + " are available; close arenas that are no longer used, or raise the memory limit");
      }
    }
  }

  private static void reserveStep(MemoryFile file, long address, long offset, long bytes) {
    // The kernel collapses a range that has one page, which is cheaper than copying all of them.
    long huge = Pages.roundUp(offset, Pages.HUGE);
    for (; huge + Pages.HUGE <= offset + bytes; huge += Pages.HUGE) {
      file.reserve(huge, Pages.BYTES);
      if (!Pages.collapse(address + (huge - offset), Pages.HUGE)) {
        break;
      }
    }
    file.reserve(offset, bytes);
    Pages.populate(address, bytes);
  }

  private static WeftException shortage(long bytes, SystemCallException cause, String remedy) {
    WeftException shortage = shortage(bytes, cause.getMessage() + remedy);
    shortage.initCause(cause);
    return shortage;
  }

  private static WeftException shortage(long bytes, String reason) {
    return new WeftException(
        "Cannot reserve the " + bytes + " bytes of shared memory needed: " + reason, List.of());
  }
}
