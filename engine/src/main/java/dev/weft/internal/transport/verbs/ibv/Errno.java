package dev.weft.internal.transport.verbs.ibv;

import dev.weft.internal.transport.verbs.FabricException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Calls a function of libibverbs and captures errno, which the generated wrappers do not keep. */
final class Errno {
  static final int EPERM = 1;
  static final int ENOMEM = 12;
  private static final int ENFILE = 23;
  private static final int EMFILE = 24;

  private static final long ERRNO_OFFSET =
      Linker.Option.captureStateLayout().byteOffset(PathElement.groupElement("errno"));

  /** What a function returned: an object, or null and the reason. */
  record Result(MemorySegment pointer, int errno) {
    boolean failed() {
      return pointer.address() == 0;
    }

    MemorySegment orThrow(String device, String function) {
      if (failed()) {
        throw failure(device, function, errno);
      }
      return pointer;
    }
  }

  private final MethodHandle handle;

  @SuppressWarnings("restricted")
  Errno(MemorySegment function, FunctionDescriptor descriptor) {
    handle =
        Linker.nativeLinker()
            .downcallHandle(function, descriptor, Linker.Option.captureCallState("errno"));
  }

  Result call(Object... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
      List<Object> all = new ArrayList<>(Arrays.asList(arguments));
      all.addFirst(state);
      MemorySegment pointer = (MemorySegment) handle.invokeWithArguments(all);
      return new Result(pointer, state.get(ValueLayout.JAVA_INT, ERRNO_OFFSET));
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new AssertionError("a downcall threw a checked exception", e);
    }
  }

  /** For the functions that return their errno. */
  static void check(String device, String function, int errno) {
    if (errno != 0) {
      throw failure(device, function, errno);
    }
  }

  static FabricException failure(String device, String function, int errno) {
    String meaning =
        switch (errno) {
          case EPERM, 13 -> " (not permitted; check the access rights of /dev/infiniband)";
          case 2, 19 -> " (no such device; in a container, pass /dev/infiniband in)";
          case ENOMEM -> " (out of memory; check the memlock limit with \"ulimit -l\")";
          case 22 -> " (invalid argument)";
          case ENFILE, EMFILE -> " (too many open files; raise ulimit -n)";
          case 95 -> " (not supported)";
          case 101, 110, 113 -> " (the other end cannot be reached)";
          default -> "";
        };
    String reason = function + " on " + device + " failed with errno " + errno + meaning;
    return errno == ENOMEM || errno == ENFILE || errno == EMFILE
        ? FabricException.shortage(reason)
        : new FabricException(reason);
  }
}
