package dev.weft.internal.transport.shm;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.Mapping;
import dev.weft.internal.memory.ProcessId;
import dev.weft.internal.memory.SharedFile;
import dev.weft.internal.os.Proc;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.os.SystemCallException;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.TransportFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Sets up the shared-memory transport: finds which ranks share memory, by trying it.
 *
 * <p>Ranks with the same kernel, namespaces, credentials and host id are candidates, and the lowest
 * of them leads. A candidate joins its leader if each can map a page of the other. The kernel's
 * test compares credentials, so two ranks that pass it both ways with a third also pass together.
 * Algorithms are chosen from the hosts that result, so all ranks must learn every outcome.
 */
final class HostProbe implements TransportFactory.Setup {
  private final ControlChannel control;
  private final @Nullable SharedFile page;
  private final List<ShmDescription> members = new ArrayList<>();

  /** For each rank, the lowest rank that shares memory with it, which may be that rank itself. */
  private final int[] leaders;

  /** Publishes a page for the peers to try. */
  HostProbe(ControlChannel control) {
    this.control = control;
    leaders = new int[control.size()];
    page = createPage();
    try {
      control.publish(ShmDescription.SERVICE, describe().encode());
    } catch (RuntimeException | Error e) {
      closePage();
      throw e;
    }
  }

  /** Takes up to two rounds of the control channel's all-gather. */
  @Override
  public Transport agree() {
    try {
      control.shareDescriptions();
      if (findCandidates()) {
        keepProven(control.allGather(tryCandidates()));
      }
    } finally {
      closePage();
    }
    return new ShmTransport(control, leaders);
  }

  private void closePage() {
    if (page != null) {
      page.close();
    }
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

  private ShmDescription describe() {
    if (page == null) {
      return ShmDescription.NONE;
    }
    String domain = Proc.accessDomain() + "|" + control.settings().hostId();
    return new ShmDescription(ProcessId.SELF, page.handle(), domain);
  }

  /** Returns whether any two ranks are candidates. */
  private boolean findCandidates() {
    Map<String, Integer> firstOfDomain = new HashMap<>();
    boolean any = false;
    for (int rank = 0; rank < leaders.length; rank++) {
      ShmDescription member = ShmDescription.of(control, rank);
      members.add(member);
      Integer first = member.page() == 0 ? null : firstOfDomain.putIfAbsent(member.domain(), rank);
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
          Mapping.of(members.get(rank).process(), members.get(rank).page()).unmap();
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
