package dev.weft.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.os.MemoryFile;
import dev.weft.internal.os.Pages;
import dev.weft.internal.os.SystemCallException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * One process's mapping of a shared file. Nothing guards its addresses after {@link #unmap}.
 *
 * <pre>
 * header page: format, owner's nonce, handle, bytes of memory, closed
 * (a hole up to a huge page, if the memory is that large)
 * the memory
 * for each {@link RemappedRange}: a page with its start and length, (a hole), its fresh pages
 * </pre>
 */
public final class Mapping {
  /** "weftshm" and a version. */
  static final long FORMAT = 0x7765_6674_7368_6d01L;

  private static final long CLOSED = 32;

  private final MemorySegment header;
  private final long bytes;

  Mapping(MemoryFile file, long bytes) {
    this.bytes = bytes;
    long address = Pages.map(file, 0, memoryOffset(bytes) + bytes);
    try {
      header = Pages.at(address, Pages.BYTES);
    } catch (OutOfMemoryError e) {
      Pages.unmap(address, memoryOffset(bytes) + bytes);
      throw e;
    }
  }

  /**
   * Maps the memory behind another process's handle, as it was when the handle was given out.
   *
   * @throws IOException if the process or the memory is gone, or out of this process's reach
   */
  public static Mapping of(ProcessId owner, long handle) throws IOException {
    return of(owner, handle, true);
  }

  /** Fills the page tables at once only if asked to. */
  static Mapping of(ProcessId owner, long handle, boolean populate) throws IOException {
    try (MemoryFile file = open(owner, handle)) {
      return of(file, owner, handle, populate);
    } catch (SystemCallException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  static MemoryFile open(ProcessId owner, long handle) throws IOException {
    MemoryFile file = MemoryFile.openOf(owner.pid(), SharedFileHandle.descriptor(handle));
    if (file == null) {
      throw new IOException("its owner has closed it");
    }
    return file;
  }

  /** Maps a file from {@link #open}, if it still is the one that the handle stands for. */
  static Mapping of(MemoryFile file, ProcessId owner, long handle, boolean populate)
      throws IOException {
    long[] header = file.read(0, 4);
    if (header[0] != FORMAT
        || header[1] != owner.nonce()
        || header[2] != SharedFileHandle.withRemapCount(handle, 0)) {
      throw new IOException("its owner has closed it");
    }
    long bytes = header[3];
    if (!isPages(bytes) || bytes > file.size() - memoryOffset(bytes)) {
      throw new IOException("its header is damaged");
    }
    Mapping mapping = new Mapping(file, bytes);
    try {
      mapping.replayRemaps(file, SharedFileHandle.remapCount(handle));
      if (populate) {
        Pages.populate(mapping.address(), bytes);
      }
    } catch (IOException | RuntimeException | Error e) {
      mapping.unmap();
      throw e;
    }
    return mapping;
  }

  static long memoryOffset(long bytes) {
    return bytes < Pages.HUGE ? Pages.BYTES : Pages.HUGE;
  }

  /** Where the memory starts, on a page boundary. */
  public long address() {
    return header.address() + memoryOffset(bytes);
  }

  public long byteSize() {
    return bytes;
  }

  /** To be called once. */
  public void unmap() {
    Pages.unmap(header.address(), memoryOffset(bytes) + bytes);
  }

  /** Takes the place of {@link #unmap}. The memory's addresses are never vacant meanwhile. */
  void replaceWithZeros() {
    Pages.mapZerosAt(address(), bytes);
    Pages.unmap(header.address(), memoryOffset(bytes));
  }

  /** Whether the owner has done with the memory. */
  boolean isClosed() {
    VarHandle.acquireFence();
    return header.get(JAVA_LONG, CLOSED) != 0;
  }

  void markClosed() {
    header.set(JAVA_LONG, CLOSED, 1);
  }

  private void replayRemaps(MemoryFile file, int remaps) throws IOException {
    long recordOffset = memoryOffset(bytes) + bytes;
    for (int i = 0; i < remaps; i++) {
      long[] words = file.read(recordOffset, 2);
      RemappedRange remap = new RemappedRange(recordOffset, words[0], words[1]);
      if (!isPages(remap.bytes())
          || (remap.start() != 0 && !isPages(remap.start()))
          || remap.bytes() > bytes - remap.start()
          || remap.fileEnd() > file.size()) {
        throw new IOException("its table of moved pages is damaged");
      }
      Pages.mapAt(address() + remap.start(), file, remap.fileOffset(), remap.bytes());
      recordOffset = remap.fileEnd();
    }
  }

  private static boolean isPages(long bytes) {
    return bytes > 0 && bytes % Pages.BYTES == 0;
  }
}
