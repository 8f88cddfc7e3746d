package dev.weft.internal.algorithm;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A first-in, first-out queue of messages to send or receive, whose entries are reused. */
final class PendingTransfers {
  /** One message. */
  static final class Transfer {
    MemorySegment memory = MemorySegment.NULL;
    long offset;
    long bytes;
    boolean lend;
    boolean operand;

    /** For a receive that is folded with {@link #own} into {@link #memory}, and not copied. */
    @Nullable DeferredFold fold;

    MemorySegment own = MemorySegment.NULL;
    long ownOffset;
    int divisor;
  }

  private Transfer[] entries = {new Transfer(), new Transfer()};
  private int head;
  private int size;

  int size() {
    return size;
  }

  boolean isEmpty() {
    return size == 0;
  }

  Transfer first() {
    return entries[head];
  }

  Transfer add(MemorySegment memory, long offset, long bytes, boolean lend) {
    if (size == entries.length) {
      grow();
    }
    Transfer transfer = entries[(head + size++) & (entries.length - 1)];
    transfer.memory = memory;
    transfer.offset = offset;
    transfer.bytes = bytes;
    transfer.lend = lend;
    transfer.operand = false;
    transfer.fold = null;
    return transfer;
  }

  void removeFirst() {
    entries[head].memory = MemorySegment.NULL;
    entries[head].own = MemorySegment.NULL;
    head = (head + 1) & (entries.length - 1);
    size--;
  }

  private void grow() {
    Transfer[] larger = new Transfer[2 * size];
    for (int i = 0; i < larger.length; i++) {
      larger[i] = i < size ? entries[(head + i) & (size - 1)] : new Transfer();
    }
    entries = larger;
    head = 0;
  }
}
