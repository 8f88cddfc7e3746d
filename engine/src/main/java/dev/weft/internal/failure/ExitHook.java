package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.os.HeapReserve;

/** Leaves the job in good order when the JVM exits with groups still open. */
final class ExitHook implements Runnable {
  private final FailureCoordinator coordinator;
  private final Thread thread = new Thread(this, "weft-exit");

  ExitHook(FailureCoordinator coordinator) {
    this.coordinator = coordinator;
  }

  void add() {
    try {
      Runtime.getRuntime().addShutdownHook(thread);
    } catch (IllegalStateException exiting) {
      // The hooks are already running, and can no longer be changed.
    }
  }

  void remove() {
    try {
      Runtime.getRuntime().removeShutdownHook(thread);
    } catch (IllegalStateException exiting) {
      // As above.
    }
  }

  @Override
  public void run() {
    HeapReserve.makeRoom();
    try {
      // A receiver that first waits for another call of this rank must not wait for its exit.
      WeftException loss =
          coordinator.deliveries.await(() -> coordinator.leaveIdleGroups(Departure.Manner.CLOSED));
      if (loss != null) {
        // Logging may have been shut down by a hook of its own.
        System.err.println("weft: " + loss.getMessage());
      }
    } finally {
      coordinator.announceExit();
      coordinator.control.flush();
      coordinator.dumps.finishPending();
    }
  }
}
