package dev.weft.internal.kernel;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Floating-point modes in which native code can leave a thread, as bits of MXCSR and FPCR. */
public enum ForeignMode {
  FLUSH_RESULTS(0x8000, 1 << 24),
  FLUSH_INPUTS(0x0040, 1 << 24),
  ROUND_DOWN(0x2000, 2 << 22),
  ROUND_UP(0x4000, 1 << 22),
  TRUNCATE(0x6000, 3 << 22),
  FLUSH_AND_TRUNCATE(0xe040, 7 << 22);

  private final int bits;

  ForeignMode(int x86, int arm) {
    bits = isX86() ? x86 : arm;
  }

  public static void assumeSettable() {
    assumeTrue(
        System.getProperty("os.name").equals("Linux")
            && (isX86() || System.getProperty("os.arch").equals("aarch64")),
        "the layout of fenv_t is not known here");
  }

  /** Runs the action in this mode, and checks that it leaves the thread in it, even by a throw. */
  public void run(Runnable action) {
    // Where the control word lies in fenv_t, and its bits that are not flags.
    long word = isX86() ? 28 : 0;
    int mode = isX86() ? 0xffc0 : -1;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment usual = arena.allocate(64, 8);
      MemorySegment changed = arena.allocate(64, 8);
      call(Libm.GET, usual);
      int wanted = usual.get(JAVA_INT, word) | bits;
      changed.copyFrom(usual).set(JAVA_INT, word, wanted);
      call(Libm.SET, changed);
      try {
        action.run();
      } finally {
        call(Libm.GET, changed);
        call(Libm.SET, usual);
        assertThat(changed.get(JAVA_INT, word) & mode).as("the mode").isEqualTo(wanted & mode);
      }
    }
  }

  private static boolean isX86() {
    return System.getProperty("os.arch").equals("amd64");
  }

  private static void call(MethodHandle function, MemorySegment environment) {
    try {
      assertThat((int) function.invokeExact(environment)).isZero();
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  private static final class Libm {
    static final MethodHandle GET = link("fegetenv");
    static final MethodHandle SET = link("fesetenv");

    @SuppressWarnings("restricted")
    private static MethodHandle link(String name) {
      Linker linker = Linker.nativeLinker();
      return linker.downcallHandle(
          linker.defaultLookup().find(name).orElseThrow(),
          FunctionDescriptor.of(JAVA_INT, ADDRESS));
    }
  }
}
