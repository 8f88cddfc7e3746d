package dev.weft.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/**
 * Gives a thread the default floating-point mode for a while: subnormals are kept, and rounding is
 * to nearest even. Java assumes that mode, but native code can leave a thread in another.
 *
 * <p>An instance serves one thread at a time. A virtual thread must not block between {@link
 * #enterDefault} and {@link #restore}, because the mode belongs to its carrier.
 */
public final class FloatMode {
  /** More than any {@code fenv_t}. */
  private static final int ENVIRONMENT_BYTES = 64;

  /** In an array, so that the JIT cannot work out the probe's sums in advance. */
  private static final float[] OPERANDS = {
    Float.MIN_NORMAL, -Float.MIN_VALUE, 1, 0x1p-24f, 0x1.8p-24f
  };

  private static final int LARGEST_SUBNORMAL = 0x007f_ffff;
  private static final int ONE = 0x3f80_0000;

  /** Linked on first need, which most JVMs never have. A failure leaves it to be tried again. */
  private static volatile @Nullable Fenv linked;

  private MemorySegment saved = MemorySegment.NULL;

  /** The C library's {@code fegetenv}, {@code fesetenv} and {@code FE_DFL_ENV}. */
  private record Fenv(MethodHandle get, MethodHandle set, long defaults) {}

  /** Whether the calling thread has the default mode. It costs three additions. */
  public static boolean isDefault() {
    float[] x = OPERANDS;
    // Lost if inputs or results are flushed. Unlike a product, such a sum needs no microcode.
    int subnormal = Float.floatToRawIntBits(x[0] + x[1]);
    int tie = Float.floatToRawIntBits(x[2] + x[3]);
    int aboveTie = Float.floatToRawIntBits(x[2] + x[4]);
    return subnormal == LARGEST_SUBNORMAL && tie == ONE && aboveTie == ONE + 1;
  }

  /** Returns whether the mode had to be changed. If so, {@link #restore} must follow. */
  public boolean enterDefault() {
    if (isDefault()) {
      return false;
    }
    change();
    return true;
  }

  /** Puts back the mode that {@link #enterDefault} found. */
  public void restore() {
    call(fenv().set, saved.address());
  }

  private void change() {
    Fenv fenv = fenv();
    if (saved.byteSize() == 0) {
      saved = Arena.ofAuto().allocate(ENVIRONMENT_BYTES, Long.BYTES);
    }
    call(fenv.get, saved.address());
    call(fenv.set, fenv.defaults);
    if (!isDefault()) {
      restore();
      throw stuck(null);
    }
  }

  private static void call(MethodHandle function, long environment) {
    int status;
    try {
      status = (int) function.invokeExact(environment);
    } catch (RuntimeException | Error unchecked) {
      throw unchecked;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
    if (status != 0) {
      throw stuck(null);
    }
  }

  private static Fenv fenv() {
    Fenv known = linked;
    if (known == null) {
      known = link();
      linked = known;
    }
    return known;
  }

  @SuppressWarnings("restricted")
  private static Fenv link() {
    try {
      Linker linker = Linker.nativeLinker();
      SymbolLookup library = linker.defaultLookup();
      MethodHandle any =
          linker.downcallHandle(
              FunctionDescriptor.of(JAVA_INT, JAVA_LONG), Linker.Option.critical(false));
      // FE_DFL_ENV is -1 in glibc and musl, and the address of a constant on macOS.
      boolean linux = "Linux".equals(System.getProperty("os.name"));
      return new Fenv(
          any.bindTo(library.find("fegetenv").orElseThrow()),
          any.bindTo(library.find("fesetenv").orElseThrow()),
          linux ? -1 : library.find("_FE_DFL_ENV").orElseThrow().address());
    } catch (UnsupportedOperationException | NoSuchElementException e) {
      throw stuck(e);
    }
  }

  private static IllegalStateException stuck(@Nullable Throwable cause) {
    return new IllegalStateException(
        "native code has made this thread flush subnormals or round in another direction, and"
            + " fesetenv cannot undo that here; make the call from another thread",
        cause);
  }
}
