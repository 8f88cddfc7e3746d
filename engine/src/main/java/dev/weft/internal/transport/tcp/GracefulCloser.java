package dev.weft.internal.transport.tcp;

import dev.weft.internal.net.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Closes connections without losing what was sent on them. Data that reaches a closed socket resets
 * the connection, and the kernel then drops whatever it had not yet delivered. So a socket stays
 * open, and what arrives is thrown away, until the peer has closed its end too, or the transport
 * closes.
 */
final class GracefulCloser implements Runnable {
  private static final long SHORTEST_PAUSE = TimeUnit.MICROSECONDS.toNanos(200);
  private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(50);
  private static final int READS_PER_TURN = 16;

  /** The connections of one link that are still open. */
  private static final class ClosingLink {
    final TcpDelivery delivery;
    final List<ByteStream> streams;
    @Nullable IOException error;

    ClosingLink(TcpDelivery delivery, List<ByteStream> streams) {
      this.delivery = delivery;
      this.streams = streams;
    }

    void failed(ByteStream stream, IOException cause) {
      if (delivery.dependsOn(stream)) {
        error = cause;
      }
    }
  }

  /** Made with the first link, so that closing needs no direct memory. */
  private final ByteBuffer discarded = ByteBuffer.allocateDirect(16 << 10);

  // Guarded by this.
  private final List<ClosingLink> closing = new ArrayList<>();
  private @Nullable Thread thread;

  static void closeNow(ByteStream stream) {
    try {
      stream.close();
    } catch (IOException e) {
      // The descriptor is released whatever the error.
    }
  }

  /** Takes the list over. If this throws, it has taken nothing. */
  synchronized void closeGracefully(TcpDelivery delivery, List<ByteStream> streams) {
    ClosingLink link = new ClosingLink(delivery, streams);
    closing.add(link);
    try {
      for (int i = 0; i < streams.size(); i++) {
        shutDown(link, streams.get(i));
      }
      if (sweep() && thread == null) {
        Thread started = new Thread(null, this, "weft-tcp-linger", 0, false);
        started.setDaemon(true);
        started.start();
        thread = started;
      }
    } catch (OutOfMemoryError noHeapOrThread) {
      // The next link that closes tries again, and until then callers do the sweeping.
    }
  }

  /** Looks at the connections now, or very soon. */
  synchronized void sweepSoon() {
    if (thread == null) {
      sweep();
    } else {
      LockSupport.unpark(thread);
    }
  }

  /** For a rank that has waited for its deliveries. */
  synchronized void closeAll() {
    sweep();
    while (!closing.isEmpty()) {
      for (ByteStream stream : closing.getLast().streams) {
        closeNow(stream);
      }
      closing.removeLast();
    }
    LockSupport.unpark(thread);
  }

  @Override
  public void run() {
    for (long pause = SHORTEST_PAUSE; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      Thread.interrupted();
      LockSupport.parkNanos(pause);
      synchronized (this) {
        try {
          if (!sweep()) {
            thread = null;
            return;
          }
        } catch (OutOfMemoryError full) {
          // The next sweep makes up for it.
        }
      }
    }
  }

  private static void shutDown(ClosingLink link, ByteStream stream) {
    try {
      stream.shutdownOutput();
    } catch (IOException e) {
      link.failed(stream, e);
    }
  }

  /** Returns whether any connection is left. */
  private boolean sweep() {
    for (int i = closing.size() - 1; i >= 0; i--) {
      ClosingLink link = closing.get(i);
      for (int j = link.streams.size() - 1; j >= 0; j--) {
        if (hasEnded(link, link.streams.get(j))) {
          closeNow(link.streams.get(j));
          link.streams.remove(j);
        }
      }
      if (link.streams.isEmpty()) {
        link.delivery.onSocketsClosed(link.error);
        closing.remove(i);
      }
    }
    return !closing.isEmpty();
  }

  private boolean hasEnded(ClosingLink link, ByteStream stream) {
    try {
      boolean flushed = stream.flush();
      int count = 1;
      for (int i = 0; i < READS_PER_TURN && count > 0; i++) {
        count = stream.read(discarded.clear());
      }
      return flushed && count < 0;
    } catch (IOException e) {
      link.failed(stream, e);
      return true;
    }
  }
}
