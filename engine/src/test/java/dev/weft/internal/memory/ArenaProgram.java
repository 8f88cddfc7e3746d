package dev.weft.internal.memory;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.internal.os.Pages;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;

/** A process that owns an arena, under conditions that cannot be set up in the tests' own JVM. */
final class ArenaProgram {
  static final byte CONTENT = 42;
  static final long SMALL = 2L << 20;
  static final long LARGE = 64L << 20;

  private ArenaProgram() {}

  public static void main(String[] arguments) throws Throwable {
    if (arguments[1].equals("without-memfd")) {
      forbidMemfd();
    }
    if (arguments[0].equals("reserve")) {
      closeAReservedArena();
      return;
    }
    Arena arena = SharedArena.open();
    MemorySegment buffer = arena.allocate(SMALL).fill(CONTENT);
    Region region = Region.of(buffer);
    if (arguments[0].equals("hold")) {
      System.out.println("holding " + ProcessId.SELF.nonce() + " " + region.handle());
      System.in.read();
      return;
    }
    try {
      arena.allocate(LARGE).fill(CONTENT);
      System.out.println("allocated");
    } catch (WeftException e) {
      System.out.println(e.getMessage());
    }
    MemorySegment view = PeerMemory.acquire(ProcessId.SELF).view(region.handle());
    region.cutOff(buffer);
    view.fill((byte) 0);
    boolean intact = buffer.mismatch(Arena.ofAuto().allocate(SMALL).fill(CONTENT)) == -1;
    System.out.println(
        "intact " + intact + ", shareable " + (region.handle() != SharedFileHandle.NONE));
  }

  private static void closeAReservedArena() throws IOException {
    MemorySegment buffer;
    long before;
    try (Arena arena = SharedArena.openReserved(null)) {
      buffer = arena.allocate(LARGE).fill(CONTENT);
      System.out.println("shared " + (Region.of(buffer) != null));
      before = residentBytes();
    }
    System.out.println("freed " + (before - residentBytes() > LARGE / 2));
    System.out.println("left " + Pages.at(buffer.address(), LARGE).get(JAVA_LONG, SMALL));
  }

  private static long residentBytes() throws IOException {
    String pages = Files.readString(Path.of("/proc/self/statm")).split(" ", -1)[1];
    return Long.parseLong(pages) * Pages.BYTES;
  }

  /** Makes memfd_create fail in this thread, as a sandbox would. */
  @SuppressWarnings("restricted")
  private static void forbidMemfd() throws Throwable {
    long memfdCreate = System.getProperty("os.arch").equals("amd64") ? 319 : 279;
    long loadCallNumber = 0x20;
    long skipOneUnlessMemfd = (memfdCreate << 32) | 0x01_00_0015;
    long failAsNotImplemented = (0x0005_0026L << 32) | 0x06;
    long allow = (0x7fff_0000L << 32) | 0x06;
    MemorySegment filter =
        Arena.global()
            .allocateFrom(
                JAVA_LONG, loadCallNumber, skipOneUnlessMemfd, failAsNotImplemented, allow);
    MemorySegment program = Arena.global().allocateFrom(JAVA_LONG, 4, filter.address());
    Linker linker = Linker.nativeLinker();
    MethodHandle prctl =
        linker.downcallHandle(
            linker.defaultLookup().find("prctl").orElseThrow(),
            FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG, ADDRESS, JAVA_LONG, JAVA_LONG),
            Linker.Option.firstVariadicArg(1));
    int noNewPrivileges = 38;
    int seccomp = 22;
    if ((int) prctl.invokeExact(noNewPrivileges, 1L, MemorySegment.NULL, 0L, 0L) != 0
        || (int) prctl.invokeExact(seccomp, 2L, program, 0L, 0L) != 0) {
      System.out.println("no seccomp");
      System.exit(0);
    }
  }
}
