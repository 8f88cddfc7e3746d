package dev.weft.internal.transport.shm;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.Mapping;
import dev.weft.internal.memory.ProcessId;
import dev.weft.internal.memory.SharedFile;
import dev.weft.internal.os.Proc;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.os.SystemCallException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds which ranks share memory, by trying it.
 *
 * <p>Ranks with the same kernel, namespaces, credentials and host id are candidates, and the lowest
 * of them leads. A candidate joins its leader if each can map a page of the other. The kernel's
 * test compares credentials, so two ranks that pass it both ways with a third also pass together.
 */
final class HostProbe {
  private static final int FIXED_BYTES = 3 * Long.BYTES;

  private final ControlChannel control;
  private final ProcessId[] processes;
  private final long[] handles;
  private final int[] leaders;

  /** Takes up to two rounds of the side channel's all-gather. */
  HostProbe(ControlChannel control) {
    this.control = control;
    this.processes = new ProcessId[control.size()];
    this.handles = new long[control.size()];
    this.leaders = new int[control.size()];
    SharedFile page = control.size() > 1 ? createPage() : null;
    try {
      if (findCandidates(control.allGather(offer(page)))) {
        keepProven(control.allGather(tryCandidates()));
      }
    } finally {
      if (page != null) {
        page.close();
      }
    }
  }

  /** The lowest rank that shares memory with a rank, which may be that rank itself. */
  int leader(int rank) {
    return leaders[rank];
  }

  ProcessId process(int rank) {
    return processes[rank];
  }

  private static @Nullable SharedFile createPage() {
    try {
      return SharedFile.create(1);
    } catch (WeftException e) {
      rethrowShortage(e);
      System.getLogger("dev.weft")
          .log(System.Logger.Level.WARNING, "Shared memory is off. " + e.getMessage());
      return null;
    }
  }

  /** A lack of descriptors or mappings says nothing about which ranks share a host. */
  private static void rethrowShortage(Exception failure) {
    if (failure.getCause() instanceof SystemCallException call
        && ShortageException.describe(call) != null) {
      throw call;
    }
  }

  private byte[] offer(@Nullable SharedFile page) {
    if (page == null) {
      return new byte[FIXED_BYTES];
    }
    String hostId = control.settings().hostId();
    byte[] domain = String.join("|", Proc.accessDomain(), hostId).getBytes(StandardCharsets.UTF_8);
    return ByteBuffer.allocate(FIXED_BYTES + domain.length)
        .putLong(ProcessId.SELF.pid())
        .putLong(ProcessId.SELF.nonce())
        .putLong(page.handle())
        .put(domain)
        .array();
  }

  /** Returns whether any two ranks are candidates. */
  private boolean findCandidates(List<byte[]> offers) {
    Map<ByteBuffer, Integer> firstOfDomain = new HashMap<>();
    boolean any = false;
    for (int rank = 0; rank < leaders.length; rank++) {
      byte[] bytes = offers.get(rank);
      ByteBuffer offer =
          ByteBuffer.wrap(bytes.length < FIXED_BYTES ? new byte[FIXED_BYTES] : bytes);
      processes[rank] = new ProcessId(offer.getLong(), offer.getLong());
      handles[rank] = offer.getLong();
      Integer first = handles[rank] == 0 ? null : firstOfDomain.putIfAbsent(offer, rank);
      leaders[rank] = first == null ? rank : first;
      any |= first != null;
    }
    return any;
  }

  /** Returns the set of ranks that could not be mapped, which is short when all goes well. */
  private byte[] tryCandidates() {
    int self = control.rank();
    BitSet failed = new BitSet();
    for (int rank = 0; rank < leaders.length; rank++) {
      if (rank != self && (leaders[rank] == self || leaders[self] == rank)) {
        try {
          Mapping.of(processes[rank], handles[rank]).unmap();
        } catch (IOException e) {
          rethrowShortage(e);
          failed.set(rank);
          System.getLogger("dev.weft")
              .log(System.Logger.Level.DEBUG, "No shared memory with rank " + rank, e);
        }
      }
    }
    return failed.toByteArray();
  }

  private void keepProven(List<byte[]> failures) {
    for (int rank = 0; rank < leaders.length; rank++) {
      int leader = leaders[rank];
      if (leader != rank && (has(failures.get(rank), leader) || has(failures.get(leader), rank))) {
        leaders[rank] = rank;
      }
    }
  }

  private static boolean has(byte[] bits, int index) {
    return index / 8 < bits.length && (bits[index / 8] & (1 << (index % 8))) != 0;
  }
}
