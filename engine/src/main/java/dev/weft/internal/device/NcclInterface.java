package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Keeps NCCL's ports on loopback if the job's own are. NCCL takes its interface only from the
 * environment, and once for the whole process, so the JVM's first job that can use NCCL decides.
 */
final class NcclInterface {
  private static final String VARIABLE = "NCCL_SOCKET_IFNAME";

  /** The family counts as a choice too, since NCCL passes over IPv6's loopback address. */
  private static final List<String> USERS_CHOICES = List.of(VARIABLE, "NCCL_SOCKET_FAMILY");

  private static boolean decided;
  private static boolean onLoopback;

  private NcclInterface() {}

  /** Must precede a group's first communicator. Returns why that group cannot have one. */
  static synchronized Optional<String> prepare(NcclChoice.Network network) {
    if (!decided) {
      onLoopback = network.onLoopback() && USERS_CHOICES.stream().noneMatch(NcclInterface::isSet);
      if (onLoopback) {
        // Without the equals sign, NCCL would take every interface whose name starts so.
        setVariable(VARIABLE, "=lo");
      }
      decided = true;
    }
    return onLoopback && network.severalHosts() && !network.onLoopback()
        ? Optional.of(
            "NCCL listens only on loopback, as an earlier job of this JVM did; set "
                + VARIABLE
                + " before the JVM starts")
        : Optional.empty();
  }

  /** NCCL reads its files later, and a variable that is set by then would win over them. */
  private static boolean isSet(String name) {
    String named = System.getenv().getOrDefault("NCCL_CONF_FILE", "");
    // NCCL takes the home from the user database, as Java does, and not from HOME.
    String own = named.isEmpty() ? System.getProperty("user.home") + "/.nccl.conf" : named;
    return hasVariable(name)
        || Stream.of(own, "/etc/nccl.conf").anyMatch(file -> isSetIn(file, name));
  }

  private static boolean isSetIn(String file, String name) {
    try {
      return Files.readAllLines(Path.of(file), ISO_8859_1).stream()
          .anyMatch(line -> line.startsWith(name + "="));
    } catch (IOException | InvalidPathException absent) {
      return false;
    }
  }

  /** Java's copy of the environment lacks what a native library has set since. */
  private static boolean hasVariable(String name) {
    try (Arena arena = Arena.ofConfined()) {
      FunctionDescriptor type = FunctionDescriptor.of(ADDRESS, ADDRESS);
      return !call("getenv", type, arena.allocateFrom(name)).equals(MemorySegment.NULL);
    }
  }

  private static void setVariable(String name, String value) {
    try (Arena arena = Arena.ofConfined()) {
      FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT);
      if (!call("setenv", type, arena.allocateFrom(name), arena.allocateFrom(value), 0).equals(0)) {
        throw new OutOfMemoryError("the C library has no memory to set " + name);
      }
    }
  }

  @SuppressWarnings("restricted")
  private static Object call(String function, FunctionDescriptor type, Object... arguments) {
    Linker linker = Linker.nativeLinker();
    MemorySegment address = linker.defaultLookup().find(function).orElseThrow();
    try {
      return linker.downcallHandle(address, type).invokeWithArguments(arguments);
    } catch (RuntimeException | Error unchecked) {
      throw unchecked;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }
}
