package dev.weft.internal.memory;

import dev.weft.WeftException;
import dev.weft.internal.os.Pages;
import dev.weft.internal.os.SystemCallException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A run of whole pages from which a {@link SharedArena} allocates: the unit that peers map, that a
 * network card registers and that a GPU driver pins. Safe for use by several threads.
 */
public final class Region {
  /** Something that depends on a region's present pages, such as their registration. */
  public interface Attachment {
    /**
     * Lets go of the pages, which are still mapped. It is called once, from any thread, with the
     * region's lock held, so it must not wait for a thread that may be attaching.
     */
    void release();
  }

  private static final Object INDEX_LOCK = new Object();

  /** Every open region in the JVM, by address. Replaced, never changed. */
  private static volatile Region[] index = {};

  private final SharedFile file;
  private final MemorySegment segment;
  private final long address;
  private final long bytes;
  private final boolean reserved;
  private final Map<Object, Attachment> attachments = new ConcurrentHashMap<>();
  private final List<RemappedRange> remaps = new ArrayList<>();

  /** The arena, and whoever has called {@link #keepMapped}. The last to let go unmaps. */
  private final AtomicInteger holders = new AtomicInteger(1);

  private volatile long handle;
  private boolean closed;

  Region(SharedFile file, MemorySegment segment, boolean reserved) {
    this.file = file;
    this.reserved = reserved;
    this.segment = segment;
    this.address = segment.address();
    this.bytes = segment.byteSize();
    this.handle = file.handle();
  }

  /** The region that holds all of a live segment, or null. Allocates nothing and takes no lock. */
  public static @Nullable Region of(MemorySegment buffer) {
    if (!buffer.isNative()) {
      return null;
    }
    Region[] regions = index;
    long start = buffer.address();
    int after = firstAbove(regions, start);
    if (after == 0) {
      return null;
    }
    Region region = regions[after - 1];
    boolean inside = buffer.byteSize() <= region.bytes - (start - region.address);
    // A closed segment's address may belong to a newer region by now.
    return inside && buffer.scope().isAlive() ? region : null;
  }

  public long address() {
    return address;
  }

  public long byteSize() {
    return bytes;
  }

  /** The whole region, in its arena's scope. */
  public MemorySegment segment() {
    return segment;
  }

  /** What a peer passes to {@link PeerMemory#view}, or 0 if peers can no longer map the region. */
  public long handle() {
    return handle;
  }

  /** What is attached under a key, or null. Allocates nothing and takes no lock. */
  public @Nullable Attachment attachment(Object key) {
    return attachments.get(key);
  }

  /**
   * Returns what is attached under a key, after making it if there is none. It is released before
   * the region is unmapped or cut off, and can be attached again after a cut-off.
   *
   * @throws IllegalStateException if the region's arena has been closed
   */
  public synchronized Attachment attach(Object key, Function<Region, ? extends Attachment> maker) {
    if (closed) {
      throw new IllegalStateException("The buffer's arena has been closed");
    }
    Attachment attachment = attachments.get(key);
    if (attachment == null) {
      attachment = maker.apply(this);
      attachments.put(key, attachment);
    }
    return attachment;
  }

  /** Releases what is attached under a key, if anything is. */
  public synchronized void detach(Object key) {
    Attachment attachment = attachments.remove(key);
    if (attachment != null) {
      try {
        attachment.release();
      } catch (RuntimeException e) {
        System.getLogger("dev.weft")
            .log(System.Logger.Level.WARNING, "Could not release " + attachment, e);
      }
    }
  }

  /**
   * Keeps the region's addresses mapped, even if its arena closes, until any thread runs the
   * result. It is for an {@link Attachment} that cannot finish its release at once.
   */
  public Runnable keepMapped() {
    holders.incrementAndGet();
    return this::letGo;
  }

  /** Releases what is attached under a key in every region, for an owner that is closing. */
  public static void detachEverywhere(Object key) {
    for (Region region : index) {
      region.detach(key);
    }
  }

  /**
   * Puts fresh pages with the same content under the whole pages inside {@code buffer}. Mappings
   * that peers made earlier keep the old pages there, and still share the rest of the region.
   */
  public synchronized void cutOff(MemorySegment buffer) {
    long start = Pages.roundUp(buffer.address() - address, Pages.BYTES);
    long end = (buffer.address() - address + buffer.byteSize()) & -Pages.BYTES;
    if (closed || start >= end) {
      return;
    }
    releaseAttachments();
    if (handle != SharedFileHandle.NONE && remaps.size() < SharedFileHandle.MOST_REMAPS) {
      try {
        moveWithinFile(start, end - start);
        return;
      } catch (SystemCallException | WeftException e) {
        System.getLogger("dev.weft")
            .log(System.Logger.Level.WARNING, "An arena buffer is no longer zero-copy: " + e);
      }
    }
    handle = SharedFileHandle.NONE;
    replace(start, end - start, Pages.mapPrivate(end - start));
  }

  void publish() {
    synchronized (INDEX_LOCK) {
      Region[] old = index;
      int at = firstAbove(old, address);
      Region[] grown = Arrays.copyOf(old, old.length + 1);
      System.arraycopy(old, at, grown, at + 1, old.length - at);
      grown[at] = this;
      index = grown;
    }
  }

  synchronized void close() {
    closed = true;
    releaseAttachments();
    synchronized (INDEX_LOCK) {
      Region[] old = index;
      int after = firstAbove(old, address);
      Region[] shrunk = Arrays.copyOf(old, old.length - 1);
      System.arraycopy(old, after, shrunk, after - 1, old.length - after);
      index = shrunk;
    }
    letGo();
  }

  private void letGo() {
    if (holders.decrementAndGet() == 0) {
      file.close(reserved);
    }
  }

  private void releaseAttachments() {
    for (Object key : attachments.keySet()) {
      detach(key);
    }
  }

  private void moveWithinFile(long start, long length) {
    long recordOffset =
        remaps.isEmpty() ? Mapping.memoryOffset(bytes) + bytes : remaps.getLast().fileEnd();
    RemappedRange remap = new RemappedRange(recordOffset, start, length);
    discardAbandonedPages(remap);
    file.file().grow(remap.fileEnd());
    file.file().write(recordOffset, start, length);
    long fresh = Pages.map(file.file(), remap.fileOffset(), length);
    try {
      SharedFile.reserve(file.file(), fresh, remap.fileOffset(), length);
    } catch (SystemCallException | WeftException e) {
      Pages.unmap(fresh, length);
      file.file().discard(remap.fileOffset(), length);
      throw e;
    }
    replace(start, length, fresh);
    remaps.add(remap);
    handle = SharedFileHandle.withRemapCount(file.handle(), remaps.size());
  }

  /**
   * Frees the pages that earlier cut-offs of the same range left behind. Not before now, because
   * only a later call on the range proves that the earlier one has ended and has warned its
   * readers.
   */
  private void discardAbandonedPages(RemappedRange next) {
    for (int i = remaps.size() - 1; i >= 0; i--) {
      long start = Math.max(remaps.get(i).start(), next.start());
      long end = Math.min(remaps.get(i).end(), next.end());
      if (start >= end) {
        continue;
      }
      file.file().discard(Mapping.memoryOffset(bytes) + start, end - start);
      for (RemappedRange older : remaps.subList(0, i)) {
        long from = Math.max(start, older.start());
        long to = Math.min(end, older.end());
        if (from < to) {
          file.file().discard(older.fileOffset() + (from - older.start()), to - from);
        }
      }
      if (end - start == next.bytes()) {
        return;
      }
    }
  }

  private void replace(long start, long length, long fresh) {
    Pages.at(fresh, length).copyFrom(Pages.at(address + start, length));
    try {
      Pages.move(fresh, address + start, length);
    } catch (SystemCallException e) {
      Pages.unmap(fresh, length);
      throw e;
    }
  }

  private static int firstAbove(Region[] regions, long address) {
    int low = 0;
    int high = regions.length;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (regions[middle].address <= address) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
