package dev.weft.internal.transport.verbs;

import java.util.ArrayList;
import java.util.List;

/**
 * The registered memory through which one rank copies large messages that are not in an arena. It
 * is handed out as staging frames in four sizes, from 32 to 256 KiB. The pool has a fixed size, but
 * grows when a link has no frame at all, so that lanes cannot starve one another. It is safe for
 * several threads.
 */
final class FramePool {
  static final int SMALLEST = 32 << 10;
  static final int LARGEST = 256 << 10;
  static final int BYTES = 6 << 20;

  private static final int GROWTH_BYTES = 1 << 20;
  private static final int UNITS_PER_BLOCK = LARGEST / SMALLEST;

  /** How badly a frame is needed. */
  enum Need {
    /** For bytes that nobody waits for yet: given only while half the pool is free. */
    AHEAD,
    /** To keep a pipeline full. */
    MORE,
    /** The link cannot move without it. */
    ONLY
  }

  /** A holder for one frame at a time. */
  static final class Frame {
    private int block = -1;
    private int units;
    private long offset;

    boolean isHeld() {
      return block >= 0;
    }

    int capacity() {
      return Integer.bitCount(units) * SMALLEST;
    }

    /** Where the frame starts in its slab. */
    long offset() {
      return offset;
    }
  }

  /** A run of {@link #LARGEST} bytes, with a bit for each unit in use. */
  private static final class Block {
    final Registration slab;
    final long offset;
    int used;

    Block(Registration slab, long offset) {
      this.slab = slab;
      this.offset = offset;
    }
  }

  private final List<Port> ports;
  private final boolean remoteWrite;
  private final List<Block> blocks = new ArrayList<>();
  private long usedBytes;

  FramePool(List<Port> ports, boolean remoteWrite, int bytes) {
    this.ports = ports;
    this.remoteWrite = remoteWrite;
    if (bytes > 0) {
      grow(bytes);
    }
  }

  /** Takes the smallest class that holds {@code bytes}, or the largest that is free below it. */
  synchronized boolean take(Frame frame, long bytes, Need need) {
    if ((need == Need.AHEAD && usedBytes >= BYTES / 2)
        || (need == Need.MORE && usedBytes >= BYTES)) {
      return false;
    }
    int units = 1;
    while (units < UNITS_PER_BLOCK && (long) units * SMALLEST < bytes) {
      units *= 2;
    }
    for (; units > 0; units /= 2) {
      if (claim(frame, units)) {
        return true;
      }
    }
    if (need != Need.ONLY) {
      return false;
    }
    grow(GROWTH_BYTES);
    return claim(frame, 1);
  }

  /** The registered memory in which a held frame lies. */
  synchronized Registration slab(Frame frame) {
    return blocks.get(frame.block).slab;
  }

  /** Gives back the holder's frame, if it has one. */
  synchronized void give(Frame frame) {
    if (frame.isHeld()) {
      blocks.get(frame.block).used &= ~frame.units;
      usedBytes -= frame.capacity();
      frame.block = -1;
    }
  }

  synchronized void close() {
    for (Block block : blocks) {
      block.slab.release();
    }
  }

  private boolean claim(Frame frame, int units) {
    // Beyond its fixed size the pool hands out only the smallest class, to those that have none.
    int usable = units > 1 ? Math.min(blocks.size(), BYTES / LARGEST) : blocks.size();
    for (int index = 0; index < usable; index++) {
      Block block = blocks.get(index);
      for (int first = 0; first < UNITS_PER_BLOCK; first += units) {
        int mask = ((1 << units) - 1) << first;
        if ((block.used & mask) == 0) {
          block.used |= mask;
          frame.block = index;
          frame.units = mask;
          frame.offset = block.offset + (long) first * SMALLEST;
          usedBytes += frame.capacity();
          return true;
        }
      }
    }
    return false;
  }

  private void grow(int bytes) {
    Registration slab = Registration.allocate(bytes, ports, remoteWrite);
    for (long offset = 0; offset < bytes; offset += LARGEST) {
      blocks.add(new Block(slab, offset));
    }
  }
}
