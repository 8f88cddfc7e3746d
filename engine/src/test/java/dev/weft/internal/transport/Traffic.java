package dev.weft.internal.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;

import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Messages that are sent and received a step at a time, checking the link's contract. */
public final class Traffic {
  private static final long HANG_NANOS = TimeUnit.MINUTES.toNanos(2);

  private Traffic() {}

  /** Takes steps until one returns true. */
  public static void until(BooleanSupplier step) {
    long start = System.nanoTime();
    while (!step.getAsBoolean()) {
      if (System.nanoTime() - start > HANG_NANOS) {
        fail("the awaited state never came");
      }
      Thread.yield();
    }
  }

  /** Runs both halves of a message to their end. */
  public static void complete(Send send, Receive receive) {
    until(
        () -> {
          boolean sent = send.step() && send.link.drained();
          return receive.step() && sent;
        });
  }

  /** Fills a segment with bytes that depend on the seed, and returns it. */
  public static MemorySegment scramble(MemorySegment segment, long seed) {
    byte[] bytes = new byte[Math.toIntExact(segment.byteSize())];
    new SplittableRandom(seed).nextBytes(bytes);
    return segment.copyFrom(MemorySegment.ofArray(bytes));
  }

  public static MemorySegment heap(long bytes) {
    return MemorySegment.ofArray(new byte[Math.toIntExact(bytes)]);
  }

  /** The sending of one message. */
  public static final class Send {
    private final Link link;
    private final long stamp;
    private final MemorySegment source;
    private final long offset;
    private final long bytes;
    private final boolean zeroCopy;
    private long taken = Link.NOT_BEGUN;

    public Send(Link link, long stamp, MemorySegment source, boolean zeroCopy) {
      this(link, stamp, source, 0, source.byteSize(), zeroCopy);
    }

    public Send(
        Link link, long stamp, MemorySegment source, long offset, long bytes, boolean zeroCopy) {
      this.offset = offset;
      this.bytes = bytes;
      this.link = link;
      this.stamp = stamp;
      this.source = source;
      this.zeroCopy = zeroCopy;
    }

    /** Returns whether everything has been taken. */
    public boolean step() {
      if (taken < bytes) {
        long now = link.send(stamp, ~stamp, source, offset, bytes, zeroCopy);
        assertThat(now).isBetween(taken, bytes);
        taken = now;
      }
      return taken == bytes;
    }

    public long taken() {
      return taken;
    }
  }

  /** The receiving of a message that fills a segment. */
  public static final class Receive {
    private final Link link;
    private final long stamp;
    private final MemorySegment target;
    private final long peekBytes;
    private long filled;
    private boolean finished;

    /** Reads by {@code receive} if {@code peekBytes} is 0, and else that much at a time. */
    public Receive(Link link, long stamp, MemorySegment target, long peekBytes) {
      this.link = link;
      this.stamp = stamp;
      this.target = target;
      this.peekBytes = peekBytes;
    }

    /** Returns whether the message has been finished. */
    public boolean step() {
      if (finished || !link.arrived()) {
        return finished;
      }
      assertThat(new long[] {link.stamp(), link.extent(), link.length()})
          .containsExactly(stamp, ~stamp, target.byteSize());
      long left = target.byteSize() - filled;
      if (left > 0) {
        filled += peekBytes == 0 ? link.receive(target, filled, left) : borrow(left);
      }
      if (filled == target.byteSize()) {
        link.finish();
        finished = true;
      }
      return finished;
    }

    private long borrow(long left) {
      long peeked = link.peek();
      assertThat(peeked == left || (peeked >= 0 && peeked < left && peeked % 8 == 0))
          .as("%d bytes peeked of %d", peeked, left)
          .isTrue();
      long bytes = Math.min(peeked, peekBytes);
      if (bytes > 0) {
        assertThat(link.peeked().getClass()).isEqualTo(MemorySegment.NULL.getClass());
        MemorySegment.copy(
            link.peeked(), JAVA_BYTE, link.peekedOffset(), target, JAVA_BYTE, filled, bytes);
        link.consume(bytes);
      }
      return bytes;
    }
  }
}
