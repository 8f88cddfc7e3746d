package dev.weft.internal.vote;

import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Passes whole messages over a link, each with a positive tag. It has buffers of its own, because a
 * vote may be given up while a message is half sent or half received.
 */
final class VoteLink {
  static final long NO_MESSAGE = 0;

  private final Link link;
  private final int worldPeer;
  private final MemorySegment outbox;
  private final MemorySegment inbox;
  private long outTag = NO_MESSAGE;
  private long outBytes;
  private boolean drained = true;
  private long inTag = NO_MESSAGE;
  private long inBytes;

  VoteLink(Link link, int worldPeer, long longestMessage) {
    this.link = link;
    this.worldPeer = worldPeer;
    Arena arena = Arena.ofAuto();
    outbox = arena.allocate(longestMessage, Long.BYTES);
    inbox = arena.allocate(longestMessage, Long.BYTES);
  }

  /** Takes a copy of the first bytes of a segment, unless the message before is still waiting. */
  boolean post(long tag, MemorySegment source, long bytes) {
    flush();
    if (outTag != NO_MESSAGE) {
      return false;
    }
    MemorySegment.copy(source, 0, outbox, 0, bytes);
    outTag = tag;
    outBytes = bytes;
    flush();
    return true;
  }

  /** Returns whether all that was posted is on its way. */
  boolean flush() {
    if (outTag != NO_MESSAGE) {
      drained = false;
      if (link.send(outTag, 0, outbox, 0, outBytes, false) != outBytes) {
        return false;
      }
      outTag = NO_MESSAGE;
    }
    drained = drained || link.drained();
    return drained;
  }

  /** The tag of the next message once all of it is here, which it stays until {@link #drop}. */
  long nextTag() {
    if (inTag == NO_MESSAGE && link.arrived()) {
      long length = link.length();
      if (length > inbox.byteSize()) {
        throw new LinkException(worldPeer, "a vote of " + length + " bytes is too long");
      }
      if (inBytes < length) {
        inBytes += link.receive(inbox, inBytes, length - inBytes);
      }
      if (inBytes == length) {
        long tag = link.stamp();
        link.finish();
        inTag = tag;
      }
    }
    return inTag;
  }

  void copyTo(MemorySegment target, long offset) {
    MemorySegment.copy(inbox, 0, target, offset, inBytes);
  }

  void drop() {
    inTag = NO_MESSAGE;
    inBytes = 0;
  }

  void close() {
    link.close();
  }
}
