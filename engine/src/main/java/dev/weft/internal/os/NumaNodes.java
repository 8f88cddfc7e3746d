package dev.weft.internal.os;

import static dev.weft.internal.os.KernelFiles.field;
import static dev.weft.internal.os.KernelFiles.text;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.os.Linux.Call;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;

/** The machine's NUMA nodes, and the placing of shared pages on them. */
public final class NumaNodes {
  static final int NONE = -1;

  private static final int MPOL_DEFAULT = 0;
  private static final int MPOL_PREFERRED = 1;
  private static final NumaNodes OF_THIS_MACHINE = new NumaNodes("");

  private final String root;
  private final BitSet nodes;

  /** Reads {@code /sys} and {@code /proc} under a folder, which is empty for the real ones. */
  NumaNodes(String root) {
    this.root = root;
    nodes = parseList(text(root + "/sys/devices/system/node/online"));
  }

  /**
   * Asks that the pages under a shared mapping come from the calling thread's node, whichever
   * process touches them or swaps them in. The kernel's balancing then leaves them there too. It
   * does nothing if that thread may run on several nodes or has a memory policy, or if the kernel
   * refuses.
   */
  public static void preferOwnNode(long address, long bytes) {
    int node = OF_THIS_MACHINE.ownNode();
    if (node != NONE) {
      prefer(node, address, bytes);
    }
  }

  /** The one node, among several, that has all the cores on which the calling thread may run. */
  int ownNode() {
    if (nodes.cardinality() < 2) {
      return NONE;
    }
    BitSet allowed =
        parseList(field(text(root + "/proc/thread-self/status"), "Cpus_allowed_list:"));
    int own = NONE;
    for (int node = nodes.nextSetBit(0); node >= 0; node = nodes.nextSetBit(node + 1)) {
      String cores = text(root + "/sys/devices/system/node/node" + node + "/cpulist");
      if (parseList(cores).intersects(allowed)) {
        if (own != NONE) {
          return NONE;
        }
        own = node;
      }
    }
    return own;
  }

  /** Only prefers the node, so that a full one is no reason to kill the process. */
  static void prefer(int node, long address, long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment mode = arena.allocate(JAVA_INT);
      if (Linux.call(Call.GET_MEMPOLICY, mode.address(), 0, 0) != 0
          || mode.get(JAVA_INT, 0) != MPOL_DEFAULT) {
        return;
      }
      MemorySegment mask = arena.allocate(JAVA_LONG, node / Long.SIZE + 1);
      mask.setAtIndex(JAVA_LONG, node / Long.SIZE, 1L << (node % Long.SIZE));
      // The kernel reads one bit fewer than it is told.
      long bits = Byte.SIZE * mask.byteSize() + 1;
      Linux.call(Call.MBIND, address, bytes, MPOL_PREFERRED, mask.address(), bits, 0);
    }
  }

  /** Reads a list such as {@code 0-3,8}. */
  private static BitSet parseList(String list) {
    BitSet numbers = new BitSet();
    for (String range : list.split(",", -1)) {
      int dash = range.indexOf('-');
      long first = KernelFiles.number(dash < 0 ? range : range.substring(0, dash), NONE);
      long last = KernelFiles.number(range.substring(dash + 1), NONE);
      if (first >= 0 && last >= first) {
        numbers.set((int) first, (int) last + 1);
      }
    }
    return numbers;
  }
}
