package dev.weft.internal.probe;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/** Times one link. Each end in turn sends messages, which the other acknowledges. */
final class LinkProbe {
  static final long LARGE_BYTES = 4L << 20;

  private static final long SMALL_BYTES = Long.BYTES;
  private static final long PHASE_NANOS = TimeUnit.MILLISECONDS.toNanos(40);
  private static final int FEWEST_TRIPS = 3;
  private static final int KEPT_TRIPS = 255;
  private static final long MORE = 1;
  private static final long LAST = 2;

  private final Link link;
  private final int peer;
  private final Waiter waiter;
  private final MemorySegment buffer;
  private long latencyNanos;
  private long bytesPerSecond;

  LinkProbe(Link link, int peer, Waiter waiter, MemorySegment buffer) {
    this.link = link;
    this.peer = peer;
    this.waiter = waiter;
    this.buffer = buffer;
  }

  /** Exactly one end goes first. */
  void run(boolean first) {
    if (!first) {
      acknowledge();
    }
    long[] small = roundTrips(SMALL_BYTES);
    latencyNanos = small[small.length / 2] / 2;
    bytesPerSecond = LARGE_BYTES * 1_000_000_000L / Math.max(1, roundTrips(LARGE_BYTES)[0]);
    send(LAST, SMALL_BYTES);
    if (first) {
      acknowledge();
    }
  }

  long latencyNanos() {
    return latencyNanos;
  }

  long bytesPerSecond() {
    return bytesPerSecond;
  }

  /** The times of the last trips, when the code is warmest, in ascending order. */
  private long[] roundTrips(long bytes) {
    long[] times = new long[KEPT_TRIPS];
    long start = System.nanoTime();
    long now = start;
    int trips = 0;
    while (trips < FEWEST_TRIPS || now - start < PHASE_NANOS) {
      long before = now;
      buffer.set(JAVA_LONG, bytes - Long.BYTES, before);
      send(MORE, bytes);
      receive();
      if (buffer.get(JAVA_LONG, 0) != ~before) {
        throw new LinkException(peer, "data arrived damaged");
      }
      now = System.nanoTime();
      times[trips++ % KEPT_TRIPS] = now - before;
    }
    times = Arrays.copyOf(times, Math.min(trips, KEPT_TRIPS));
    Arrays.sort(times);
    return times;
  }

  private void acknowledge() {
    for (long bytes = receive(); bytes > 0; bytes = receive()) {
      buffer.set(JAVA_LONG, 0, ~buffer.get(JAVA_LONG, bytes - Long.BYTES));
      send(MORE, SMALL_BYTES);
    }
  }

  private void send(long stamp, long bytes) {
    waiter.progressed();
    long taken = Link.NOT_BEGUN;
    while (taken < bytes) {
      long before = taken;
      taken = link.send(stamp, bytes, buffer, 0, bytes, bytes > SMALL_BYTES);
      pace(taken > before);
    }
    while (!link.drained()) {
      waiter.idle();
    }
  }

  /** Returns the message's length, or 0 if it ends the peer's turn. */
  private long receive() {
    waiter.progressed();
    while (!link.arrived()) {
      waiter.idle();
    }
    long stamp = link.stamp();
    long bytes = link.length();
    if ((stamp != MORE && stamp != LAST) || (bytes != SMALL_BYTES && bytes != LARGE_BYTES)) {
      throw new LinkException(peer, "the peer is not running weft doctor");
    }
    for (long done = 0; done < bytes; ) {
      long more = link.receive(buffer, done, bytes - done);
      done += more;
      pace(more > 0);
    }
    link.finish();
    return stamp == LAST ? 0 : bytes;
  }

  private void pace(boolean moved) {
    if (moved) {
      waiter.progressed();
    } else {
      waiter.idle();
    }
  }
}
