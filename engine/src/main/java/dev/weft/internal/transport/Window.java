package dev.weft.internal.transport;

import java.lang.foreign.MemorySegment;

/**
 * Lets the two ranks of a link read and write each other's arena memory in place. The owner of a
 * buffer sends its handle and offset in an ordinary message, and the peer asks for a view of that
 * handle. No method allocates once a region has been seen.
 */
public interface Window {
  /** The handle of memory that peers cannot reach. */
  long NONE = 0;

  /** The handle by which every peer on this host can reach all of {@code buffer}, or NONE. */
  long handleOf(MemorySegment buffer);

  /** Where {@code buffer} starts in the view that peers get for its handle. */
  long offsetOf(MemorySegment buffer);

  /**
   * The peer's memory behind one of its handles, valid until the link's next message has been
   * finished. A view starts on a page boundary.
   *
   * @throws dev.weft.internal.transport.LinkException if the peer, or its memory, is gone
   */
  MemorySegment view(long handle);

  /** Opens access to all ranks of this host, which outlives the link. */
  GroupMemory openGroupMemory();

  /** Throws {@link LinkException} if the peer severed the link, which spoils what was read. */
  void verify();

  /** The unit in which {@link #cutOff} works: the same on all ranks of a host. */
  long pageBytes();

  /**
   * Puts fresh pages with the same content under every whole page inside this rank's {@code
   * buffer}, so that a peer which still writes through an old view changes nothing here. The memory
   * stays shareable under a new handle. One call serves for all links.
   */
  void cutOff(MemorySegment buffer);
}
