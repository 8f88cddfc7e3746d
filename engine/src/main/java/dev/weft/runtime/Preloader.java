package dev.weft.runtime;

import java.util.List;

/**
 * Initializes the classes that a first call would. A class whose initializer meets a full heap is
 * unusable for as long as the JVM lives, even in a new group or job.
 */
final class Preloader {
  private static final List<String> CLASSES =
      List.of(
          "collective.Algorithm",
          "collective.Call",
          "collective.Signature",
          "kernel.Reducer",
          "kernel.Segments",
          "memory.Bytes",
          "memory.PeerMemory",
          "memory.Region",
          "os.FloatMode",
          "recorder.Jfr",
          "recorder.Operation",
          "runtime.Buffers$Stranger",
          "runtime.HeapArrays",
          "runtime.failure.Departure$Manner",
          "runtime.failure.Notice",
          "runtime.failure.Voter$Mind",
          "transport.Waiter$Reason",
          "transport.tcp.Frame");

  private Preloader() {}

  static void run() {
    for (String name : CLASSES) {
      try {
        Class.forName("dev.weft." + name);
      } catch (ClassNotFoundException e) {
        throw new LinkageError("Weft's jar is incomplete", e);
      }
    }
  }
}
