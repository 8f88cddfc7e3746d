package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A file descriptor that an {@link Acceptor} keeps for when the process has no other. A connection
 * that cannot be accepted waits for ever, and nothing tells whether a peer made it or a mere
 * observer. It is used on the event loop, which closes it in the end.
 */
final class SpareDescriptor {
  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final EventLoop loop;
  private @Nullable SocketChannel held;
  private @Nullable ShortageException shortage;
  private boolean closed;

  SpareDescriptor(EventLoop loop) {
    this.loop = loop;
  }

  /** Takes a descriptor now, or as soon as there is one. */
  void take() {
    if (closed) {
      return;
    }
    try {
      if (held == null) {
        // The JDK loses the descriptor if the heap runs out while it opens a socket.
        HeapReserve.requireRoom();
        held = SocketChannel.open();
      }
      loop.register(held, 0, () -> {});
      shortage = null;
    } catch (IOException e) {
      loop.after(RETRY_NANOS, this::take);
    }
  }

  /** Frees the descriptor for the loop's next turn. Returns false if it is in use already. */
  boolean lend(ShortageException cause) {
    if (held == null) {
      return false;
    }
    loop.after(RETRY_NANOS, this::take);
    shortage = cause;
    release();
    return true;
  }

  /** Why the descriptor was lent, for as long as it could not be replaced. */
  @Nullable ShortageException shortage() {
    return shortage;
  }

  void close() {
    closed = true;
    release();
  }

  private void release() {
    if (held != null) {
      EventLoop.closeQuietly(held);
      held = null;
    }
  }
}
