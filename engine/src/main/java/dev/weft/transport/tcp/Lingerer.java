package dev.weft.transport.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Closes connections without losing what was sent on them. Data that reaches a closed socket resets
 * the connection, and the kernel then drops whatever it had not yet delivered. So a socket stays
 * open, and what arrives is thrown away, until the peer has closed its end too.
 */
final class Lingerer implements Runnable {
  private static final long LONGEST_STAY = TimeUnit.SECONDS.toNanos(60);
  private static final long SHORTEST_PAUSE = TimeUnit.MICROSECONDS.toNanos(200);
  private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(50);
  private static final Duration CLOSING_WAIT = Duration.ofMillis(200);
  private static final int READS_PER_TURN = 16;

  private record Stay(SocketChannel channel, long deadline) {}

  // All guarded by this.
  private final List<Stay> stays = new ArrayList<>();
  private @Nullable ByteBuffer sink;
  private @Nullable Thread thread;

  static void closeNow(SocketChannel channel) {
    try {
      channel.close();
    } catch (IOException e) {
      // The descriptor is released whatever the error.
    }
  }

  synchronized void closeGently(SocketChannel channel) {
    try {
      channel.shutdownOutput();
    } catch (IOException e) {
      closeNow(channel);
      return;
    }
    if (peerHasClosed(channel)) {
      closeNow(channel);
      return;
    }
    stays.add(new Stay(channel, System.nanoTime() + LONGEST_STAY));
    if (thread == null) {
      Thread started = new Thread(null, this, "weft-tcp-linger", 0, false);
      started.setDaemon(true);
      started.start();
      thread = started;
    }
  }

  /** Gives peers that are closing at the same moment the time to do so. */
  void awaitBriefly() {
    Thread running;
    synchronized (this) {
      running = thread;
    }
    if (running != null) {
      LockSupport.unpark(running);
      try {
        running.join(CLOSING_WAIT);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public void run() {
    for (long pause = SHORTEST_PAUSE; sweep(); pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      Thread.interrupted();
      LockSupport.parkNanos(pause);
    }
  }

  /** Returns whether any connection is left. */
  private synchronized boolean sweep() {
    for (int i = stays.size() - 1; i >= 0; i--) {
      Stay stay = stays.get(i);
      if (peerHasClosed(stay.channel()) || System.nanoTime() - stay.deadline() > 0) {
        closeNow(stay.channel());
        stays.remove(i);
      }
    }
    if (stays.isEmpty()) {
      thread = null;
    }
    return thread != null;
  }

  private boolean peerHasClosed(SocketChannel channel) {
    if (sink == null) {
      sink = ByteBuffer.allocateDirect(64 << 10);
    }
    try {
      int count = 1;
      for (int i = 0; i < READS_PER_TURN && count > 0; i++) {
        count = channel.read(sink.clear());
      }
      return count < 0;
    } catch (IOException e) {
      return true;
    }
  }
}
