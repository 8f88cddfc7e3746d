package dev.weft.internal.algorithm;

import dev.weft.internal.algorithm.PendingTransfers.Transfer;
import dev.weft.internal.transport.Link;

/** The arithmetic of a queued receive that is folded as it arrives, whatever the rank waits for. */
interface DeferredFold {
  /** Folds the bytes that the link has lent, which lie {@code done} bytes into the message. */
  void foldLent(Link link, Transfer transfer, long done, long bytes);
}
