package dev.weft.internal.failure;

import dev.weft.WeftException;
import dev.weft.internal.os.HeapReserve;
import org.jspecify.annotations.Nullable;

/**
 * Leaves the job in good order when the JVM exits with groups still open, and writes a dump first
 * if a signal is the reason.
 */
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
    if (coordinator.control.size() == 1) {
      // There is nobody to tell, and the program's own hooks may still use the group.
      dumpIfSignalled();
      coordinator.dumps.flush();
      return;
    }
    try {
      dumpIfSignalled();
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
      coordinator.dumps.flush();
    }
  }

  private void dumpIfSignalled() {
    try {
      String signal = endingSignal();
      if (signal != null) {
        String dumps = coordinator.dumps.writeOnSignal();
        // One line is enough when all ranks get the signal. Otherwise the peers' errors tell.
        if (coordinator.control.rank() == 0) {
          System.err.println("weft: rank 0 got " + signal + ". " + dumps);
        }
      }
    } catch (OutOfMemoryError full) {
      // Telling the peers matters more.
    }
  }

  /**
   * The JVM runs the shutdown for a signal on a thread that is named after it. Java offers no other
   * way to see a signal without taking it from the program.
   */
  private static @Nullable String endingSignal() {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      String name = thread.getName();
      if (name.startsWith("SIG") && name.endsWith(" handler")) {
        return name.substring(0, name.indexOf(' '));
      }
    }
    return null;
  }
}
