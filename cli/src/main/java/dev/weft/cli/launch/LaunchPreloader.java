package dev.weft.cli.launch;

import java.io.IOException;

/**
 * Loads the parts of the JDK that starting ranks needs, on another core while the command line is
 * parsed. It is no lambda, because a JVM's first one is slow to link.
 */
public final class LaunchPreloader implements Runnable {
  private LaunchPreloader() {}

  /** Returns at once. */
  public static void start() {
    Thread thread = new Thread(new LaunchPreloader(), "weft-launch-preloader");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void run() {
    try {
      var unusedToken = Launcher.newToken();
      var unusedShares = Cores.shares(1);
      var unusedProcess = ProcessHandle.current();
      CoordinatorPort.onLoopback().close();
    } catch (IOException | RuntimeException e) {
      // The launcher meets the same problem, and reports it.
    }
  }
}
