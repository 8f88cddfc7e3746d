package dev.weft.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.bindings.NativeTools;
import dev.weft.bindings.NcclLoader;
import dev.weft.testsupport.GpuDoubles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** Builds {@code nccl_double.c}, and controls it from the JVM that has loaded it. */
final class NcclDouble {
  static final int SYSTEM_ERROR = 2;
  static final int REMOTE_ERROR = 6;

  private NcclDouble() {}

  /** Puts this double and the driver's in a directory, and returns the directory. */
  static Path build(Path directory) throws IOException, InterruptedException {
    NativeTools.require(GpuDoubles.canBeBuilt(), GpuDoubles.NEEDS);
    return GpuDoubles.buildDriverAndNccl(directory);
  }

  /** How often a function that moves data, or makes or ends a communicator, has been called. */
  static long calls(String function) {
    try (Arena arena = Arena.ofConfined()) {
      FunctionDescriptor type = FunctionDescriptor.of(JAVA_LONG, ADDRESS);
      return (long) call("nccl_double_calls", type, arena.allocateFrom(function));
    }
  }

  /** Makes the next call of such a function on a device fail. */
  static void fail(String function, int device, int result) {
    try (Arena arena = Arena.ofConfined()) {
      FunctionDescriptor type = FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_INT);
      call("nccl_double_fail", type, arena.allocateFrom(function), device, result);
    }
  }

  /** Gives the next communicator that is polled on a device an asynchronous error. */
  static void failLater(int device, int result) {
    call("nccl_double_fail_later", FunctionDescriptor.ofVoid(JAVA_INT, JAVA_INT), device, result);
  }

  /** Keeps a device's NCCL kernels from ending, and its new communicators from connecting. */
  static void stall(int device, boolean on) {
    call("nccl_double_stall", FunctionDescriptor.ofVoid(JAVA_INT, JAVA_INT), device, on ? 1 : 0);
  }

  /**
   * Excuses the listener of a call that failed while its ranks shared the id. NCCL has no function
   * that frees a listener without a communicator.
   */
  static void forgetUnusedIds() {
    call("nccl_double_forget_ids", FunctionDescriptor.ofVoid());
  }

  private static Object call(String function, FunctionDescriptor type, Object... arguments) {
    MemorySegment address = NcclLoader.lookup().find(function).orElseThrow();
    try {
      return Linker.nativeLinker().downcallHandle(address, type).invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
