package dev.weft.internal.device;

import dev.weft.WeftException;
import org.jspecify.annotations.Nullable;

/** Frees several things, going on after a driver error and throwing the first at the end. */
final class DriverCleanup implements AutoCloseable {
  private @Nullable WeftException first;

  void run(Runnable step) {
    try {
      step.run();
    } catch (WeftException e) {
      if (first == null) {
        first = e;
      } else {
        first.addSuppressed(e);
      }
    }
  }

  @Override
  public void close() {
    if (first != null) {
      throw first;
    }
  }
}
