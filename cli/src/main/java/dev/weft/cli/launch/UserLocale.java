package dev.weft.cli.launch;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.net.URISyntaxException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gives ranks the user's {@code LC_ALL} back.
 *
 * <p>In an ASCII locale a JVM turns every other character of its arguments and file names into a
 * question mark, and no flag prevents it. So the start script sets {@code LC_ALL=C.UTF-8}, and
 * passes what the user had. A command gets that in its environment. A rank's JVM must start in
 * UTF-8 too, so there this class is an agent that restores the variable before {@code main}.
 */
public final class UserLocale {
  private static final String VARIABLE = "LC_ALL";
  private static final String PROPERTY = "weft.userLocale";

  /** {@code LC_ALL=value}, or empty if it was unset, or null if the script changed nothing. */
  private static final @Nullable String SAVED = System.getProperty(PROPERTY);

  private UserLocale() {}

  /** The options for a rank's JVM. */
  static List<String> jvmOptions() {
    if (SAVED == null) {
      return List.of();
    }
    String jar = ownJar();
    // The option has no way to quote an equals sign.
    return jar.endsWith(".jar")
            && !jar.contains("=")
            && ModuleLayer.boot().findModule("java.instrument").isPresent()
        ? List.of(savedOption(), "-javaagent:" + jar)
        : List.of(savedOption());
  }

  /** Restores the variable, unless the command is a JVM with {@link #jvmOptions}. */
  static void restore(ProcessBuilder rank) {
    if (SAVED == null || rank.command().contains(savedOption())) {
      return;
    }
    if (SAVED.isEmpty()) {
      rank.environment().remove(VARIABLE);
    } else {
      rank.environment().put(VARIABLE, value(SAVED));
    }
  }

  /** The agent's entry point. Java copies the environment when it is first asked for it. */
  public static void premain(@Nullable String unused) throws Throwable {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocateFrom(VARIABLE);
      if (SAVED == null || SAVED.isEmpty()) {
        int _ = (int) libc("unsetenv", FunctionDescriptor.of(JAVA_INT, ADDRESS)).invokeExact(name);
      } else {
        MethodHandle setenv =
            libc("setenv", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT));
        int _ = (int) setenv.invokeExact(name, arena.allocateFrom(value(SAVED)), 1);
      }
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle libc(String name, FunctionDescriptor type) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().find(name).orElseThrow(), type);
  }

  private static String value(String saved) {
    return saved.substring(VARIABLE.length() + 1);
  }

  private static String savedOption() {
    return "-D" + PROPERTY + "=" + SAVED;
  }

  private static String ownJar() {
    try {
      return new File(UserLocale.class.getProtectionDomain().getCodeSource().getLocation().toURI())
          .getPath();
    } catch (URISyntaxException e) {
      throw new IllegalStateException("the command's own jar cannot be found", e);
    }
  }
}
