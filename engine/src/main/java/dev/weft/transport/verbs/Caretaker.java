package dev.weft.transport.verbs;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A thread that drives the connections while no caller does, so that a peer is not left waiting for
 * a handshake or a credit. It also watches the ports, since UC reports nothing of a pulled cable.
 */
final class Caretaker implements Runnable {
  private static final long SHORTEST_NAP = TimeUnit.MICROSECONDS.toNanos(250);
  private static final long LONGEST_NAP = TimeUnit.MILLISECONDS.toNanos(8);
  private static final long PORT_CHECK_INTERVAL = TimeUnit.MILLISECONDS.toNanos(500);

  /** A reliable connection rides out a shorter flap. */
  private static final int CHECKS_UNTIL_DOWN = 6;

  private final Collection<Connection> connections;
  private final List<Port> ports;
  private final int[] checksFailed;
  private final Thread thread;
  private boolean stopped;

  Caretaker(int rank, Collection<Connection> connections, List<Port> ports) {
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
    long nap = LONGEST_NAP;
    long lastPortCheck = System.nanoTime();
    while (true) {
      LockSupport.parkNanos(nap);
      synchronized (this) {
        if (stopped) {
          return;
        }
        nap = tendConnections() ? SHORTEST_NAP : Math.min(2 * nap, LONGEST_NAP);
        if (System.nanoTime() - lastPortCheck > PORT_CHECK_INTERVAL) {
          lastPortCheck = System.nanoTime();
          checkPorts();
        }
      }
    }
  }

  private boolean tendConnections() {
    boolean busy = false;
    for (Connection connection : connections) {
      busy |= connection.tend();
    }
    return busy;
  }

  private void checkPorts() {
    for (Port port : ports) {
      int failed = port.device().isUp() ? 0 : checksFailed[port.index()] + 1;
      checksFailed[port.index()] = Math.min(failed, CHECKS_UNTIL_DOWN);
      if (failed >= CHECKS_UNTIL_DOWN) {
        for (Connection connection : connections) {
          connection.onPortDown(port);
        }
      }
    }
  }
}
