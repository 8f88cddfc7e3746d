package dev.weft.internal.group;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Lets callers through one at a time, in the order of their tickets, at the cost of one atomic
 * addition each.
 */
final class TicketLock {
  private final AtomicLong issued = new AtomicLong();
  private final AtomicLong served = new AtomicLong();

  /** Tickets count from 1. Whoever takes one must also leave, or later ones wait for ever. */
  long takeTicket() {
    return issued.incrementAndGet();
  }

  boolean isTurnOf(long ticket) {
    return served.getAcquire() == ticket - 1;
  }

  /** Waits for the ticket's turn. An interrupt runs {@code onInterrupt}, and stays set. */
  void awaitTurn(long ticket, @Nullable Runnable onInterrupt) {
    boolean interrupted = false;
    while (!isTurnOf(ticket)) {
      try {
        sleepUnlessTurnOf(ticket);
      } catch (InterruptedException | OutOfMemoryError e) {
        // The sleep allocates nothing but the exception for an interrupt.
        interrupted = true;
        if (onInterrupt != null) {
          onInterrupt.run();
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Ends a turn with no fence; a waiter notices when its short sleep ends. */
  void leave(long ticket) {
    served.setRelease(ticket);
  }

  synchronized void wakeWaiters() {
    notifyAll();
  }

  @SuppressWarnings("WaitNotInLoop") // The caller loops.
  private synchronized void sleepUnlessTurnOf(long ticket) throws InterruptedException {
    if (!isTurnOf(ticket)) {
      wait(2);
    }
  }

  long issued() {
    return issued.get();
  }

  long served() {
    return served.getAcquire();
  }
}
