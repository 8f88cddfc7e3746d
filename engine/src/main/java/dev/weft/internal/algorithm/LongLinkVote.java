package dev.weft.internal.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/**
 * Lets a group agree on whether its hosts are far apart. The answer rests on measured round trips,
 * so it may decide when messages are sent, but never the order of a fold.
 */
final class LongLinkVote {
  private final Exchange exchange;
  private final int rank;
  private final int size;

  /** This rank's answer so far, and a peer's. */
  private final MemorySegment answers = MemorySegment.ofArray(new byte[2]);

  private boolean decided;

  LongLinkVote(Exchange exchange, int rank, int size) {
    this.exchange = exchange;
    this.rank = rank;
    this.size = size;
  }

  /**
   * Whether any rank has a long link to the next. All ranks must ask at the same point of a call,
   * just after they have signalled their neighbours. Only the first time sends anything.
   */
  boolean anyLinkIsLong() {
    if (!decided) {
      exchange.awaitAll();
      boolean isLong = exchange.queue((rank + 1) % size).link.isLong();
      answers.set(JAVA_BYTE, 0, (byte) (isLong ? 1 : 0));
      for (int distance = 1; distance < size; distance *= 2) {
        exchange.sendCopy((rank + distance) % size, answers, 0, 1);
        exchange.receive(Math.floorMod(rank - distance, size), answers, 1, 1);
        exchange.awaitAll();
        answers.set(JAVA_BYTE, 0, (byte) (answers.get(JAVA_BYTE, 0) | answers.get(JAVA_BYTE, 1)));
      }
      decided = true;
    }
    return answers.get(JAVA_BYTE, 0) != 0;
  }
}
