package dev.weft.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/** Linux system calls. They share one downcall handle, because each handle slows start-up. */
public final class Linux {
  /** The calls in use, with their numbers on x86-64 and in the table that newer ports share. */
  enum Call {
    CLOSE(3, 57),
    MMAP(9, 222),
    MUNMAP(11, 215),
    PREAD(17, 67),
    PWRITE(18, 68),
    LSEEK(8, 62),
    MREMAP(25, 216),
    MADVISE(28, 233),
    GETSOCKNAME(51, 204),
    GETPEERNAME(52, 205),
    SETSOCKOPT(54, 208),
    GETSOCKOPT(55, 209),
    FCNTL(72, 25),
    FTRUNCATE(77, 46),
    FCHMOD(91, 52),
    MBIND(237, 235),
    GET_MEMPOLICY(239, 236),
    OPENAT(257, 56),
    FALLOCATE(285, 47),
    MEMFD_CREATE(319, 279);

    private final int x86;
    private final int generic;

    Call(int x86, int generic) {
      this.x86 = x86;
      this.generic = generic;
    }
  }

  private static final int EINTR = 4;
  private static final String ARCHITECTURE = System.getProperty("os.arch", "");
  static final boolean X86 = ARCHITECTURE.equals("amd64");
  private static final @Nullable MethodHandle SYSCALL = bind();

  private static final MemorySegment[] SPARE_STATES = new MemorySegment[64];
  private static int spareStates;

  private Linux() {}

  /** Whether this is a supported Linux, and the JVM allows native access. */
  public static boolean isAvailable() {
    return SYSCALL != null;
  }

  /** Returns the call's result or the negated error number. An interrupted call is repeated. */
  static long call(Call call, long a, long b, long c, long d, long e, long f) {
    MethodHandle syscall = SYSCALL;
    if (syscall == null) {
      throw new IllegalStateException("Linux system calls are not available in this JVM");
    }
    long number = X86 ? call.x86 : call.generic;
    MemorySegment state = takeState();
    int tries = 0;
    try {
      while (true) {
        long result;
        try {
          result = (long) syscall.invokeExact(state, number, a, b, c, d, e, f);
        } catch (OutOfMemoryError beforeTheCall) {
          // The JDK allocates on the way in. Nobody else could free this resource later.
          if ((call == Call.CLOSE || call == Call.MUNMAP) && HeapReserve.prepareRetry(tries++)) {
            continue;
          }
          throw beforeTheCall;
        }
        if (result != -1) {
          return result;
        }
        // On Linux the captured state is errno alone.
        int errno = state.get(JAVA_INT, 0);
        if (errno != EINTR) {
          return -errno;
        }
      }
    } catch (RuntimeException | Error unchecked) {
      throw unchecked;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    } finally {
      keepState(state);
    }
  }

  /** The memory is reused, since an arena for each call would need much more heap. */
  private static MemorySegment takeState() {
    synchronized (SPARE_STATES) {
      if (spareStates > 0) {
        return SPARE_STATES[--spareStates];
      }
    }
    return Arena.ofAuto().allocate(Linker.Option.captureStateLayout());
  }

  private static void keepState(MemorySegment state) {
    synchronized (SPARE_STATES) {
      if (spareStates < SPARE_STATES.length) {
        SPARE_STATES[spareStates++] = state;
      }
    }
  }

  static long call(Call call, long a, long b, long c) {
    return call(call, a, b, c, 0, 0, 0);
  }

  /** Like {@link #call}, but a failure is thrown. */
  static long require(Call call, long a, long b, long c, long d, long e, long f) {
    long result = call(call, a, b, c, d, e, f);
    if (result < 0) {
      throw new SystemCallException(call.name(), (int) -result);
    }
    return result;
  }

  @SuppressWarnings("restricted")
  private static @Nullable MethodHandle bind() {
    boolean known = X86 || ARCHITECTURE.equals("aarch64") || ARCHITECTURE.equals("riscv64");
    if (!known || !"Linux".equals(System.getProperty("os.name"))) {
      return null;
    }
    try {
      Linker linker = Linker.nativeLinker();
      return linker.downcallHandle(
          linker.defaultLookup().find("syscall").orElseThrow(),
          FunctionDescriptor.of(
              JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG,
              JAVA_LONG),
          Linker.Option.captureCallState("errno"),
          Linker.Option.firstVariadicArg(1));
    } catch (IllegalCallerException | UnsupportedOperationException | NoSuchElementException e) {
      System.getLogger("dev.weft")
          .log(
              System.Logger.Level.WARNING,
              "Shared memory is off, because native calls are refused. Start java with"
                  + " --enable-native-access=dev.weft (ALL-UNNAMED on the class path): "
                  + e);
      return null;
    }
  }
}
