package dev.weft.internal.group;

import java.util.List;

/**
 * Initializes the classes that a first call would. A class whose initializer meets a full heap is
 * unusable for as long as the JVM lives, even in a new group or job.
 */
final class Preloader {
  private static final List<String> CLASSES =
      List.of(
          "algorithm.Algorithm",
          "call.CallArguments",
          "call.CallSignature",
          "call.DeviceMemory",
          "group.BlockingForm$Result",
          "kernel.KernelDispatcher",
          "kernel.NativeSegments",
          "memory.SegmentCopy",
          "memory.PeerMemory",
          "memory.Region",
          "os.FloatMode",
          "os.HeapReserve",
          "recorder.Jfr",
          "call.Operation",
          "memory.ThreadConfinement",
          "type.TypeDescriptor",
          "call.HeapArrays",
          "failure.Departure$Manner",
          "failure.MessageType",
          "shrink.AgreementMessage$Intent",
          "transport.Delivery$Status",
          "transport.Waiter$Reason",
          "transport.tcp.FrameHeader");

  /** The JDK first needs these for a copy, and when a connection ends. Not every JDK has all. */
  private static final List<String> JDK_CLASSES =
      List.of(
          "java.net.Socket",
          "jdk.internal.foreign.SegmentBulkOperations",
          "jdk.internal.util.Architecture");

  private Preloader() {}

  static void run() {
    for (String name : JDK_CLASSES) {
      try {
        Class.forName(name);
      } catch (ClassNotFoundException otherJdk) {
        // Then it cannot be spoiled either.
      }
    }
    for (String name : CLASSES) {
      try {
        Class.forName("dev.weft.internal." + name);
      } catch (ClassNotFoundException e) {
        throw new LinkageError("Weft's jar is incomplete", e);
      }
    }
  }
}
