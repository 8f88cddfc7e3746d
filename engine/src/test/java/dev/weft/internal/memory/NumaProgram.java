package dev.weft.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.os.MemoryFile;
import dev.weft.internal.os.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.List;

/**
 * Asks the kernel where pages lie, in the guest of scripts/test-numa. That is an x86-64 machine
 * with two nodes, each with the core of the same number.
 */
final class NumaProgram {
  private static final long SCHED_SETAFFINITY = 203;
  private static final long SET_MEMPOLICY = 238;
  private static final long MOVE_PAGES = 279;
  private static final long MPOL_BIND = 2;
  private static final Arena ARGUMENTS = Arena.global();

  @SuppressWarnings("restricted")
  private static final MethodHandle SYSCALL =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().find("syscall").orElseThrow(),
              FunctionDescriptor.of(
                  JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG,
                  JAVA_LONG),
              Linker.Option.firstVariadicArg(1));

  private NumaProgram() {}

  public static void main(String[] args) throws Throwable {
    for (int node = 0; node < 2; node++) {
      for (long bytes : new long[] {16 << 10, 4 << 20}) {
        runOn(1 << node);
        MemorySegment buffer = SharedArena.open().allocate(bytes);
        expect("an arena of " + bytes + " bytes", buffer, node);
        Region.of(buffer).cutOff(buffer);
        expect("the same after a cut-off", buffer, node);
        expect("the same, touched first by a peer", touchedFirstOn(1 - node, buffer), node);
      }
    }
    runOn(0b11);
    MemorySegment unbound = SharedArena.open().allocate(4 << 20);
    expect("an unbound rank's arena, touched first on node 0", touchedFirstOn(0, unbound), 0);
    expect("an unbound rank's arena, touched first on node 1", touchedFirstOn(1, unbound), 1);

    long handle = SharedFile.createEmpty(2 * Pages.HUGE).handle();
    for (int node = 0; node < 2; node++) {
      runOn(1 << node);
      Mapping all = SharedFile.join(ProcessId.SELF, handle, node * Pages.HUGE, Pages.HUGE);
      expect("a stage", Pages.at(all.address() + node * Pages.HUGE, Pages.HUGE), node);
    }

    runOn(0b10);
    call(SET_MEMPOLICY, MPOL_BIND, ARGUMENTS.allocateFrom(JAVA_LONG, 1).address(), 64, 0, 0, 0);
    expect("an arena on core 1 under the user's policy", SharedArena.open().allocate(4 << 20), 0);
    System.out.println("DONE");
  }

  /** Frees all pages of a buffer's region, and writes them through another mapping. */
  private static MemorySegment touchedFirstOn(int core, MemorySegment buffer) throws Throwable {
    long handle = Region.of(buffer).handle();
    Mapping view = Mapping.of(ProcessId.SELF, handle, false);
    try (MemoryFile file = Mapping.open(ProcessId.SELF, handle)) {
      file.discard(Pages.BYTES, file.size() - Pages.BYTES);
    }
    runOn(1 << core);
    Pages.at(view.address(), buffer.byteSize()).fill((byte) 1);
    view.unmap();
    return buffer;
  }

  private static void expect(String what, MemorySegment buffer, int node) throws Throwable {
    long[] pages = new long[(int) (buffer.byteSize() / Pages.BYTES)];
    Arrays.setAll(pages, page -> buffer.address() + page * Pages.BYTES);
    Pages.populate(buffer.address(), buffer.byteSize());
    MemorySegment nodes = ARGUMENTS.allocate(JAVA_INT, pages.length);
    long addresses = ARGUMENTS.allocateFrom(JAVA_LONG, pages).address();
    call(MOVE_PAGES, 0, pages.length, addresses, 0, nodes.address(), 0);
    List<Integer> found = Arrays.stream(nodes.toArray(JAVA_INT)).distinct().boxed().toList();
    System.out.println(
        (found.equals(List.of(node)) ? "PASS " : "FAIL ")
            + (what + ": expected on node " + node + ", found on " + found));
  }

  private static void runOn(long cores) throws Throwable {
    long mask = ARGUMENTS.allocateFrom(JAVA_LONG, cores).address();
    call(SCHED_SETAFFINITY, 0, Long.BYTES, mask, 0, 0, 0);
  }

  private static void call(long number, long a, long b, long c, long d, long e, long f)
      throws Throwable {
    if ((long) SYSCALL.invokeExact(number, a, b, c, d, e, f) != 0) {
      throw new AssertionError("system call " + number + " failed");
    }
  }
}
