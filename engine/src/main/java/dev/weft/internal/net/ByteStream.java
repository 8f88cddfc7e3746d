package dev.weft.internal.net;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.time.Duration;

/**
 * One TCP connection, as an ordered stream of bytes in each direction. All control and data traffic
 * passes through this interface. No method blocks, and one thread may read while another writes.
 *
 * <p>An implementation may keep bytes in buffers of its own, as one that encrypts must. A writer
 * therefore calls {@link #flush} until it returns true, and a reader waits for the socket only
 * after a {@link #read} that did not fill its buffer.
 */
public interface ByteStream extends Closeable {
  /**
   * Reads as many bytes as have arrived and fit into the buffer.
   *
   * @return their number, or -1 once the peer has ended its output and all of it has been read
   */
  int read(ByteBuffer buffer) throws IOException;

  /**
   * Takes as many bytes from the buffer as there is room for, after trying to pass on those that
   * were held back.
   *
   * @return their number, which may be 0
   */
  int write(ByteBuffer buffer) throws IOException;

  /** Passes on bytes that were held back, and returns whether the kernel has all of them. */
  boolean flush() throws IOException;

  /** How many bytes have reached this host and are still unread. Any thread may ask. */
  int available() throws IOException;

  /** Says that the handshake is over, and that the stream now carries a transport's data. */
  default void beginData() {}

  /** How many connections would fill this one's path, from what the kernel has measured. */
  default int adviseStripes() {
    return 1;
  }

  /** How many bytes the stream has added to the data, as encryption does. Any thread may ask. */
  default long overheadSent() {
    return 0;
  }

  /**
   * How many such bytes it has removed, which were {@link #available} before. Any thread may ask.
   */
  default long overheadReceived() {
    return 0;
  }

  /**
   * Ends the output in good order, so that the peer reads everything written and then -1. This is
   * complete once {@link #flush} returns true. Reading goes on.
   */
  void shutdownOutput() throws IOException;

  /** Closes the socket at once. Bytes that the peer's host has not yet received may be lost. */
  @Override
  void close() throws IOException;

  InetSocketAddress localAddress();

  InetSocketAddress remoteAddress();

  /** What a selector waits on. Bytes must never be read from it or written to it directly. */
  SelectableChannel selectable();

  /** Fits the probes of an idle connection to the time for which a peer may be silent. */
  default void probeWhenIdle(Duration liveness) {}
}
