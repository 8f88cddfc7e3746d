package dev.weft.internal.group;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Keeps the two halves of a {@code ...Bytes} call together, the length and the bytes, when several
 * threads make such calls. Each method returns a lock that the caller holds.
 */
final class BytesLocks {
  private final Runnable onInterrupt;
  private final Lock collectives = new ReentrantLock();
  private final Map<Integer, Lock> sends = new ConcurrentHashMap<>();
  private final Map<Integer, Lock> receives = new ConcurrentHashMap<>();

  BytesLocks(Runnable onInterrupt) {
    this.onInterrupt = onInterrupt;
  }

  Lock forCollective() {
    return acquire(collectives);
  }

  Lock forSend(int peer) {
    return acquire(sends.computeIfAbsent(peer, _ -> new ReentrantLock()));
  }

  Lock forReceive(int peer) {
    return acquire(receives.computeIfAbsent(peer, _ -> new ReentrantLock()));
  }

  @SuppressWarnings("LockNotBeforeTry") // The caller releases it.
  private Lock acquire(Lock lock) {
    try {
      if (!lock.tryLock()) {
        lock.lockInterruptibly();
      }
    } catch (InterruptedException e) {
      // That fails the group, which ends the holder's call.
      onInterrupt.run();
      lock.lock();
      Thread.currentThread().interrupt();
    }
    return lock;
  }
}
