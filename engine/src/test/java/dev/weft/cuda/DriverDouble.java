package dev.weft.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.NativeTools;
import dev.weft.testsupport.GpuDoubles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** Builds {@code driver_double.c}, and controls it from the JVM that has loaded it. */
final class DriverDouble {
  static final int OUT_OF_MEMORY = 2;
  static final int ILLEGAL_ADDRESS = 700;
  static final int NOT_SUPPORTED = 801;
  static final int ANY_DEVICE = -1;

  private DriverDouble() {}

  /** Puts the double in a directory as {@code libcuda.so.1}, and returns the directory. */
  static Path build(Path directory) throws IOException, InterruptedException {
    NativeTools.require(GpuDoubles.canBeBuilt(), GpuDoubles.NEEDS);
    return GpuDoubles.buildDriver(directory);
  }

  static boolean isLoaded() {
    return NativeLibrary.CUDA.problem("double_breaches").isEmpty();
  }

  static long breaches() {
    return count("double_breaches");
  }

  static long liveObjects() {
    return count("double_live_objects");
  }

  /** How many uploads were queued while a download was. */
  static long overlaps() {
    return count("double_overlaps");
  }

  /** Makes one call of a function, named as it is exported, fail after {@code skip} others. */
  static void fail(String function, int device, int skip, int result) {
    try (Arena arena = Arena.ofConfined()) {
      FunctionDescriptor type = FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_INT, JAVA_INT);
      call("double_fail", type, arena.allocateFrom(function), device, skip, result);
    }
  }

  /** Returns whether the fault was still waiting for its call. */
  static boolean withdrawFault() {
    return (int) call("double_withdraw_fault", FunctionDescriptor.of(JAVA_INT)) != 0;
  }

  /** Makes any two events this far apart; 0 goes back to the clock. */
  static void fixElapsedMillis(int millis) {
    call("double_fix_elapsed", FunctionDescriptor.ofVoid(JAVA_INT), millis);
  }

  /** Stops a stream as a long kernel would, or lets it go on. */
  static void hold(long stream, boolean held) {
    FunctionDescriptor type = FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT);
    call("double_hold", type, MemorySegment.ofAddress(stream), held ? 1 : 0);
  }

  /** Leaves a part of an allocation only reserved, as the virtual memory API can. */
  static void unmap(long pointer, long bytes) {
    call("double_unmap", FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG), pointer, bytes);
  }

  /** Makes loading a module wait while a stream of the device is held. */
  static void loadsWait(boolean on) {
    call("double_loads_wait", FunctionDescriptor.ofVoid(JAVA_INT), on ? 1 : 0);
  }

  static void concurrentManagedAccess(boolean supported) {
    call("double_concurrent_managed", FunctionDescriptor.ofVoid(JAVA_INT), supported ? 1 : 0);
  }

  private static long count(String function) {
    return (long) call(function, FunctionDescriptor.of(JAVA_LONG));
  }

  private static Object call(String function, FunctionDescriptor type, Object... arguments) {
    MemorySegment address = NativeLibrary.CUDA.lookup().find(function).orElseThrow();
    try {
      return Linker.nativeLinker().downcallHandle(address, type).invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
