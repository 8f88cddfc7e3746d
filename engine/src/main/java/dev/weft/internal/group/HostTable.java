package dev.weft.internal.group;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.Proc;
import java.util.ArrayList;
import java.util.List;

/**
 * Knows where each member runs. At start-up it also checks that the members have the same values
 * for the settings that they must share.
 */
final class HostTable {
  private static final String SERVICE = "host";

  /**
   * What a member publishes.
   *
   * @param host its host's name and host id
   * @param kernel what tells its machine from others
   * @param cpus the processors that it may use
   * @param settings the settings that all members must share, as messages show them
   */
  private record Entry(String host, String kernel, CpuAllowance cpus, String settings) {
    static Entry of(ControlChannel control, int rank) {
      MessageDecoder in = new MessageDecoder(control.description(rank, SERVICE));
      return new Entry(in.getText(), in.getText(), CpuAllowance.read(in), in.getText());
    }

    byte[] encode() {
      return cpus.write(new MessageEncoder().putText(host).putText(kernel))
          .putText(settings)
          .toBytes();
    }
  }

  private final List<Entry> members = new ArrayList<>();
  private final boolean rationed;
  private final boolean crowded;
  private final boolean spare;

  /** Waits for all ranks, and fails on every rank if their {@code sharedSettings} differ. */
  HostTable(ControlChannel control, String sharedSettings) {
    String host = control.hostName(control.rank()) + " " + control.settings().hostId();
    Entry own = new Entry(host, kernel(host), CpuAllowance.ofThisProcess(), sharedSettings);
    control.publish(SERVICE, own.encode());
    control.shareDescriptions();
    for (int rank = 0; rank < control.size(); rank++) {
      add(Entry.of(control, rank));
    }
    List<CpuAllowance> here = allowancesOn(own.kernel());
    rationed = CpuAllowance.lackTime(here);
    crowded = rationed || CpuAllowance.lackCores(here);
    spare = !crowded && CpuAllowance.haveTwoCoresEach(here);
  }

  /** Whether two ranks run on one machine, under one host name and host id. */
  boolean together(int rank, int other) {
    return members.get(rank).host().equals(members.get(other).host())
        && members.get(rank).kernel().equals(members.get(other).kernel());
  }

  /** Whether this machine runs more ranks than it has cores, or CPU time, for them. */
  boolean isCrowded() {
    return crowded;
  }

  /** Whether each rank on this machine has a second core, on which its JIT compiler can run. */
  boolean hasSpareCores() {
    return spare;
  }

  /** Whether a CPU quota on this machine gives its ranks less than a core each. */
  boolean isRationed() {
    return rationed;
  }

  private void add(Entry member) {
    if (!members.isEmpty() && !member.settings().equals(members.getFirst().settings())) {
      throw new IllegalArgumentException(
          "rank 0 has %s, but rank %d has %s; give every rank the same settings"
              .formatted(members.getFirst().settings(), members.size(), member.settings()));
    }
    members.add(member);
  }

  private List<CpuAllowance> allowancesOn(String kernel) {
    List<CpuAllowance> allowances = new ArrayList<>();
    for (Entry member : members) {
      if (member.kernel().equals(kernel)) {
        allowances.add(member.cpus());
      }
    }
    return allowances;
  }

  /** Tells machines apart even when containers give them equal, or different, names. */
  private static String kernel(String fallback) {
    String bootId = Proc.bootId();
    return bootId.isEmpty() ? fallback : bootId;
  }
}
