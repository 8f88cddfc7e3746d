package dev.weft.internal.transport.verbs;

import dev.weft.internal.os.HeapReserve;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A thread that polls the connections while no caller does, so that a peer is not left waiting for
 * a handshake or a credit. It also looks for lost messages and pulled cables, which UC never
 * reports.
 */
final class ProgressThread implements Runnable {
  private static final long SHORTEST_SLEEP = TimeUnit.MICROSECONDS.toNanos(250);
  private static final long LONGEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(8);
  private static final long CHECK_INTERVAL = TimeUnit.MILLISECONDS.toNanos(100);

  private static final int CHECKS_PER_PORT_CHECK = 5;

  /** A reliable connection rides out a shorter flap. */
  private static final int PORT_CHECKS_UNTIL_DOWN = 6;

  private final Collection<VerbsConnection> connections;
  private final List<Port> ports;
  private final int[] checksFailed;
  private final Thread thread;
  private boolean stopped;
  private long lastCheck = System.nanoTime();
  private long checks;

  ProgressThread(int rank, Collection<VerbsConnection> connections, List<Port> ports) {
    this.connections = connections;
    this.ports = ports;
    checksFailed = new int[ports.size()];
    thread = Thread.ofPlatform().daemon().name("weft-verbs-" + rank).unstarted(this);
  }

  void start() {
    thread.start();
  }

  /** Returns once the thread touches no device any more. */
  void stop() {
    synchronized (this) {
      stopped = true;
    }
    LockSupport.unpark(thread);
  }

  @Override
  public void run() {
    long sleep = LONGEST_SLEEP;
    while (true) {
      Thread.interrupted();
      LockSupport.parkNanos(sleep);
      synchronized (this) {
        if (stopped) {
          return;
        }
        try {
          sleep = progressConnections() ? SHORTEST_SLEEP : Math.min(2 * sleep, LONGEST_SLEEP);
          checkIfDue();
        } catch (RuntimeException | Error e) {
          if (!HeapReserve.isOutOfMemory(e)) {
            throw e;
          }
          // Each try costs a full collection.
          sleep = CHECK_INTERVAL;
        }
      }
    }
  }

  private void checkIfDue() {
    if (System.nanoTime() - lastCheck > CHECK_INTERVAL) {
      lastCheck = System.nanoTime();
      for (VerbsConnection connection : connections) {
        connection.probeForLoss();
      }
      if (++checks % CHECKS_PER_PORT_CHECK == 0) {
        checkPorts();
      }
    }
  }

  private boolean progressConnections() {
    boolean busy = false;
    for (VerbsConnection connection : connections) {
      busy |= connection.progress();
    }
    return busy;
  }

  private void checkPorts() {
    for (Port port : ports) {
      int failed = port.device().isUp() ? 0 : checksFailed[port.index()] + 1;
      checksFailed[port.index()] = Math.min(failed, PORT_CHECKS_UNTIL_DOWN);
      if (failed >= PORT_CHECKS_UNTIL_DOWN) {
        for (VerbsConnection connection : connections) {
          connection.onPortDown(port);
        }
      }
    }
  }
}
