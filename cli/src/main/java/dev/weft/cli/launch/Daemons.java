package dev.weft.cli.launch;

/** Starts threads that serve until their work or the command ends. */
final class Daemons {
  private Daemons() {}

  interface Task {
    void run() throws InterruptedException;
  }

  static void start(String name, Task task) {
    Runnable body =
        () -> {
          try {
            task.run();
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
        };
    Thread.ofPlatform().daemon().name(name).start(body);
  }
}
