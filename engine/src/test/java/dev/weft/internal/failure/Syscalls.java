package dev.weft.internal.failure;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The calls of Linux that faults need and the JDK lacks. */
final class Syscalls {
  static final int RLIMIT_NOFILE = 7;
  static final int RLIMIT_AS = 9;

  private static final int CLONE_NEWNET = 0x4000_0000;
  private static final MethodHandle OPEN = function("open", ADDRESS, JAVA_INT);
  private static final MethodHandle CLOSE = function("close", JAVA_INT);
  private static final MethodHandle SETNS = function("setns", JAVA_INT, JAVA_INT);
  private static final MethodHandle GETRLIMIT = function("getrlimit", JAVA_INT, ADDRESS);
  private static final MethodHandle SETRLIMIT = function("setrlimit", JAVA_INT, ADDRESS);

  private Syscalls() {}

  /** Moves this thread, and those that it starts later, to the network namespace of a process. */
  static void enterNetworkOf(long pid) {
    try (Arena arena = Arena.ofConfined()) {
      int namespace = call(OPEN, arena.allocateFrom("/proc/" + pid + "/ns/net"), 0);
      try {
        call(SETNS, namespace, CLONE_NEWNET);
      } finally {
        call(CLOSE, namespace);
      }
    }
  }

  /** Sets the soft limit, to the hard one at most. */
  static void limit(int resource, long value) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment limits = arena.allocate(JAVA_LONG, 2);
      call(GETRLIMIT, resource, limits);
      long hard = limits.getAtIndex(JAVA_LONG, 1);
      limits.setAtIndex(JAVA_LONG, 0, Long.compareUnsigned(value, hard) < 0 ? value : hard);
      call(SETRLIMIT, resource, limits);
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle function(String name, MemoryLayout... arguments) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().find(name).orElseThrow(),
        FunctionDescriptor.of(JAVA_INT, arguments));
  }

  private static int call(MethodHandle function, Object... arguments) {
    int result;
    try {
      result = (int) function.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
    if (result < 0) {
      throw new IllegalStateException("a system call failed");
    }
    return result;
  }
}
