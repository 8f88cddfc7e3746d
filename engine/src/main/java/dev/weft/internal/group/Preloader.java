package dev.weft.internal.group;

import java.util.List;

/**
 * Initializes the classes that a first call, failure or close would. A class whose initializer
 * meets a full heap is unusable for as long as the JVM lives, even in a new group or job.
 */
final class Preloader {
  private static final List<String> CLASSES =
      List.of(
          "algorithm.Algorithm",
          "backend.CommunicatorException",
          "call.CallArguments",
          "call.CallSignature",
          "call.DeviceMemory",
          "group.BlockingForm$Result",
          "jit.ColdPolling",
          "kernel.CompiledLoop",
          "kernel.KernelDispatcher",
          "kernel.NarrowFormat",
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
          "failure.DeliveryWait",
          "failure.Farewell",
          "failure.FaultLocator",
          "failure.MessageType",
          "failure.PauseAwareTimer",
          "shrink.Readiness",
          "shrink.ShrinkProtocol",
          "shrink.Successor",
          "shrink.AgreementMessage$Intent",
          "transport.Delivery$Status",
          "transport.Waiter$Reason",
          "transport.tcp.FrameHeader",
          "transport.tcp.GracefulCloser");

  /**
   * The tables that the compiler makes for switches, and what the JDK first needs for a copy, a
   * wait or the end of a connection. Their names depend on the JDK.
   */
  private static final List<String> JDK_CLASSES =
      List.of(
          "dev.weft.internal.algorithm.CollectiveExecutor$1",
          "dev.weft.internal.algorithm.CopyCollectives$1",
          "dev.weft.internal.algorithm.ReducingCollectives$1",
          "dev.weft.internal.algorithm.Slicer$1",
          "dev.weft.internal.call.CallArguments$1",
          "dev.weft.internal.failure.Failure$1",
          "dev.weft.internal.failure.FailureCoordinator$2",
          "java.lang.ClassValue",
          "java.lang.StackTraceElement$HashedModules",
          "java.lang.System$Logger$Level",
          "java.net.Socket",
          "java.nio.DirectByteBuffer$Deallocator",
          "java.util.concurrent.FutureTask",
          "java.util.concurrent.atomic.AtomicReference",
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
