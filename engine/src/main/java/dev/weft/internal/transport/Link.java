package dev.weft.internal.transport;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * An ordered, flow-controlled stream of messages in each direction between two ranks. A message is
 * a header of two words, the stamp and the extent, which together are the call's signature, which
 * the link does not interpret, and any number of bytes.
 *
 * <p>No method blocks, and none allocates once the link is connected. A link moves only while its
 * methods are called. Segments may be of any origin. One thread at a time sends ({@link #send},
 * {@link #drained}) and one at a time receives; the two may run at once. Any method but {@link
 * #close} and {@link #sever} throws {@link LinkException} once the link cannot do what is asked.
 */
public interface Link {
  /** What {@link #send} returns while not even the stamp has been taken. */
  long NOT_BEGUN = -1;

  /**
   * Sends a message. The caller repeats the call with the same arguments until it returns {@code
   * bytes}, and only then begins the next message.
   *
   * @param zeroCopy whether the link, the peer or a network card may go on reading the source until
   *     {@link #drained}; if not, the bytes taken may be overwritten at once
   * @return how many of the message's bytes have been taken so far, or {@link #NOT_BEGUN}
   */
  long send(
      long stamp, long extent, MemorySegment source, long offset, long bytes, boolean zeroCopy);

  /**
   * Hints that the message being sent, or else the next, will be read through {@link #peek}, so
   * that the peer may fetch it before its turn.
   */
  default void hintPeek() {}

  /**
   * Whether every message taken is on its way with no further call on this link, and no source of a
   * zero-copy send is still in use. It may wait for the peer to read zero-copy messages, but never
   * for it to read others that the link has room for.
   */
  boolean drained();

  /**
   * Whether the next message has begun to arrive. It then stays the current message until {@link
   * #finish}, and the methods below apply to it.
   */
  boolean arrived();

  long stamp();

  long extent();

  /** The current message's whole length in bytes. */
  long length();

  /**
   * Moves the message's next bytes into {@code target}. The caller passes the place for all that
   * remains of the message, and repeats the call with what is left of that place until it is full;
   * meanwhile a network card may write anywhere in it. A message is read either this way or through
   * {@link #peek}, never both.
   *
   * @return how many more bytes are now in place
   */
  long receive(MemorySegment target, long offset, long bytes);

  /**
   * Shows the message's next bytes where they lie, without copying them, in native memory: {@link
   * #peeked} at {@link #peekedOffset}.
   *
   * @return how many can be read: a multiple of 8, or all that remains, or 0 if none is here yet
   */
  long peek();

  MemorySegment peeked();

  long peekedOffset();

  /**
   * Gives back the first {@code bytes} of what {@link #peek} showed: a multiple of 8, or the rest.
   */
  void consume(long bytes);

  /**
   * Ends the current message, all of which has been read. What was read can be trusted only once
   * this returns: it throws if the peer severed the link while its memory was being read.
   */
  void finish();

  /** Whether a round trip is known to take a millisecond or more. */
  default boolean isLong() {
    return false;
  }

  /** Always the same object, or null if a message is with the peer once the link is drained. */
  default @Nullable Delivery delivery() {
    return null;
  }

  /** Access to the peer's own buffers, if the two ranks share memory. */
  default @Nullable Window window() {
    return null;
  }

  /**
   * Breaks the link after a failure, in bounded time. From then on nothing writes to a target that
   * was passed to {@link #receive}, and the peer can no longer trust the source of a zero-copy
   * send. No other call may be running on the link. Repeating it, or closing afterwards, is
   * harmless.
   */
  void sever();

  /**
   * Frees the link, in bounded time. What was drained goes on to the peer while the transport is
   * open. No other call may be running on the link.
   */
  void close();
}
