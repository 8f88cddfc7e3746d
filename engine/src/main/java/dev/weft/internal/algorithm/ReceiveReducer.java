package dev.weft.internal.algorithm;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.PendingTransfers.Transfer;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.transport.Link;
import dev.weft.internal.type.TypeDescriptor;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Folds peers' messages as they arrive, in the links' own memory, so that they need no copy first.
 *
 * <p>The partial results of a narrow type are of a wider one, and so {@link #partialScale} times as
 * long as the elements that they stand for. Lengths here are always those of the elements.
 */
final class ReceiveReducer implements DeferredFold, AutoCloseable {
  /** The divisor of a fold that is not the last one of an average. */
  static final int PARTIAL = 1;

  private final Exchange exchange;

  private final Reducer fold;
  private DType callType = DType.F32;
  private DType type = DType.F32;
  private ReduceOp op = ReduceOp.SUM;
  private long callBytes;
  private int selectedDivisor = PARTIAL;
  private boolean overwritesSends;

  /** Whether some operand of the next fold is not of {@link #type}. */
  private boolean mixed;

  private DType peerType = DType.F32;
  private DType outType = DType.F32;
  private @Nullable MemorySegment firstInput;

  ReceiveReducer(Exchange exchange, Reducer fold) {
    this.exchange = exchange;
    this.fold = fold;
  }

  void begin(DType type, ReduceOp op, long callBytes) {
    this.callType = type;
    this.type = type;
    this.op = op;
    this.callBytes = callBytes;
  }

  DType type() {
    return type;
  }

  /** The type in which the call's partial results are kept and sent. */
  DType partialType() {
    return TypeDescriptor.of(callType).wireType(op);
  }

  /** How many times longer a partial result is than an element: 1 unless the type is narrow. */
  int partialScale() {
    return TypeDescriptor.of(type).isNarrow() ? partialType().byteSize() / type.byteSize() : 1;
  }

  /** Makes partial results the elements of all folds, until {@link #selectElements}. */
  void selectPartials() {
    type = partialType();
  }

  void selectElements() {
    type = callType;
  }

  /** Turns so many bytes of the call's elements into partial results. */
  void widen(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
    fold.widen(callType, from, fromOffset, to, toOffset, bytes / callType.byteSize());
  }

  /** Rounds finished partial results into so many bytes of the call's elements. */
  void round(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
    fold.narrow(callType, from, fromOffset, to, toOffset, bytes / callType.byteSize());
  }

  /** The kernels, set to the call's type and operator. */
  Reducer kernels(int divisor) {
    selectedDivisor = divisor;
    fold.select(type, op, divisor);
    return fold;
  }

  /** Like {@link #kernels}, and announces folds of so many inputs over the whole call. */
  Reducer kernelsFor(int inputs, int divisor) {
    kernels(divisor).expect(inputs, callBytes, exchange.timeoutNanos());
    return fold;
  }

  /**
   * Says that the output of the next fold may be the source of the last {@link Exchange#sendCopy}
   * to its peers. The fold then writes only over bytes that their links have already taken.
   */
  ReceiveReducer overwritingSends() {
    overwritesSends = true;
    return this;
  }

  /** Gives the next {@link #foldAll} a wide partial result, as its first input. */
  void startingFrom(MemorySegment partial) {
    firstInput = partial;
  }

  /** Says which operands of the next fold are partial results. It follows {@link #startingFrom}. */
  ReceiveReducer withPartials(boolean peers, boolean out) {
    mixed = partialScale() > 1 && (peers || out || firstInput != null);
    if (mixed) {
      DType partial = partialType();
      peerType = peers ? partial : type;
      outType = out ? partial : type;
    }
    return this;
  }

  /** Folds one peer's next message with this rank's bytes. */
  void foldPeer(
      int peer,
      boolean peerFirst,
      MemorySegment own,
      long ownOffset,
      MemorySegment out,
      long outOffset,
      long bytes,
      int divisor) {
    long due = prepare(2, bytes, divisor);
    PeerQueue queue = exchange.queue(peer);
    Link link = queue.link;
    long done = 0;
    while (done < due) {
      long ready = ready(queue, done, due);
      if (ready <= 0) {
        exchange.step();
        continue;
      }
      MemorySegment lent = link.peeked();
      if (mixed) {
        // The order of two operands shows only in a NaN's payload, which the rounding drops.
        peerInput(link);
        ownInput(own, ownOffset, done);
        run(out, outOffset, done, ready, divisor);
      } else if (peerFirst) {
        fold.pair(lent, link.peekedOffset(), own, ownOffset + done, out, outOffset + done, ready);
      } else {
        fold.pair(own, ownOffset + done, lent, link.peekedOffset(), out, outOffset + done, ready);
      }
      link.consume(ready);
      done += ready;
      exchange.progressed();
    }
    while (bytes == 0 && queue.peek(0) < 0) {
      exchange.step();
    }
    queue.finish();
    overwritesSends = false;
    mixed = false;
  }

  /**
   * Like {@link #foldPeer}, but returns at once, as {@link Exchange#receive} does. All operands are
   * elements, and their order does not matter to the result.
   */
  void foldPeerLater(
      int peer,
      MemorySegment own,
      long ownOffset,
      MemorySegment out,
      long outOffset,
      long bytes,
      int divisor) {
    kernelsFor(2, divisor);
    Transfer transfer = exchange.polled(peer).receive(out, outOffset, bytes);
    transfer.fold = this;
    transfer.own = own;
    transfer.ownOffset = ownOffset;
    transfer.divisor = divisor;
  }

  /** Another fold may be waiting for its inputs, and needs the kernels back as it chose them. */
  @Override
  public void foldLent(Link link, Transfer transfer, long done, long bytes) {
    fold.select(callType, op, transfer.divisor);
    fold.pair(
        link.peeked(),
        link.peekedOffset(),
        transfer.own,
        transfer.ownOffset + done,
        transfer.memory,
        transfer.offset + done,
        bytes);
    fold.select(type, op, selectedDivisor);
  }

  /** Folds the next message of every other member with this rank's bytes, in the subset's order. */
  void foldAll(
      RankSubset ranks,
      MemorySegment own,
      long ownOffset,
      MemorySegment out,
      long outOffset,
      long bytes,
      int divisor) {
    long due = prepare(ranks.size(), bytes, divisor);
    long done = 0;
    do {
      long ready = awaitReady(ranks, done, due);
      if (ready == 0) {
        break;
      }
      if (firstInput != null) {
        fold.mixedInput(partialType(), firstInput, done * partialScale());
      }
      for (int position = 0; position < ranks.size(); position++) {
        if (position == ranks.me()) {
          ownInput(own, ownOffset, done);
        } else {
          peerInput(exchange.queue(ranks.rank(position)).link);
        }
      }
      run(out, outOffset, done, ready, divisor);
      for (int step = 1; step < ranks.size(); step++) {
        exchange.queue(ranks.rank(ranks.me() + step)).link.consume(ready);
      }
      done += ready;
      exchange.progressed();
    } while (done < due);
    for (int step = 1; step < ranks.size(); step++) {
      exchange.queue(ranks.rank(ranks.me() + step)).finish();
    }
    overwritesSends = false;
    mixed = false;
    firstInput = null;
  }

  /** Readies the kernels for a fold, and returns the length of a peer's message. */
  private long prepare(int inputs, long bytes, int divisor) {
    if (mixed) {
      return bytes / type.byteSize() * peerType.byteSize();
    }
    kernelsFor(inputs, divisor);
    return bytes;
  }

  private void peerInput(Link link) {
    if (mixed) {
      fold.mixedInput(peerType, link.peeked(), link.peekedOffset());
    } else {
      fold.input(link.peeked(), link.peekedOffset());
    }
  }

  /** Here and in {@link #run}, {@code done} and {@code ready} count bytes of a peer's message. */
  private void ownInput(MemorySegment own, long offset, long done) {
    if (mixed) {
      fold.mixedInput(type, own, offset + done / peerType.byteSize() * type.byteSize());
    } else {
      fold.input(own, offset + done);
    }
  }

  private void run(MemorySegment out, long offset, long done, long ready, int divisor) {
    if (mixed) {
      long at = offset + done / peerType.byteSize() * outType.byteSize();
      fold.runMixed(op, divisor, outType, out, at, ready / peerType.byteSize());
    } else {
      fold.output(out, offset + done);
      fold.run(ready);
    }
  }

  private long ready(PeerQueue queue, long done, long bytes) {
    long lent = queue.peek(bytes);
    return overwritesSends ? Math.min(lent, queue.overwritable() - done) : lent;
  }

  /**
   * Looks at every peer in each round, so that one who disagrees is seen behind one who is late.
   */
  private long awaitReady(RankSubset ranks, long done, long bytes) {
    while (true) {
      long ready = bytes - done;
      for (int step = 1; step < ranks.size(); step++) {
        ready = Math.min(ready, ready(exchange.queue(ranks.rank(ranks.me() + step)), done, bytes));
      }
      if (ready > 0 || (ready == 0 && bytes == 0)) {
        return ready;
      }
      exchange.step();
    }
  }

  @Override
  public void close() {
    fold.close();
  }
}
