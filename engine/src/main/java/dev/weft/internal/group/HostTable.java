package dev.weft.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.Proc;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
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
   * @param cores a hexadecimal mask of the cores that it may run on
   * @param settings the settings that all members must share, as messages show them
   */
  private record Entry(String host, String kernel, String cores, String settings) {
    static Entry of(ControlChannel control, int rank) {
      MessageDecoder in = new MessageDecoder(control.description(rank, SERVICE));
      return new Entry(in.getText(), in.getText(), in.getText(), in.getText());
    }

    byte[] encode() {
      return new MessageEncoder()
          .putText(host)
          .putText(kernel)
          .putText(cores)
          .putText(settings)
          .toBytes();
    }
  }

  private final List<Entry> members = new ArrayList<>();
  private final boolean crowded;

  /** Waits for all ranks, and fails on every rank if their {@code sharedSettings} differ. */
  HostTable(ControlChannel control, String sharedSettings) {
    String host = control.hostName(control.rank()) + " " + control.settings().hostId();
    Entry own = new Entry(host, kernel(host), allowedCores(), sharedSettings);
    control.publish(SERVICE, own.encode());
    control.shareDescriptions();
    for (int rank = 0; rank < control.size(); rank++) {
      add(Entry.of(control, rank));
    }
    crowded = isCrowded(own.kernel());
  }

  /** Whether two ranks run on one machine, under one host name and host id. */
  boolean together(int rank, int other) {
    return members.get(rank).host().equals(members.get(other).host())
        && members.get(rank).kernel().equals(members.get(other).kernel());
  }

  /** Whether this machine runs more ranks than it has cores for them. */
  boolean isCrowded() {
    return crowded;
  }

  private void add(Entry member) {
    if (!members.isEmpty() && !member.settings().equals(members.getFirst().settings())) {
      throw new IllegalArgumentException(
          "rank 0 has %s, but rank %d has %s; give every rank the same settings"
              .formatted(members.getFirst().settings(), members.size(), member.settings()));
    }
    members.add(member);
  }

  private boolean isCrowded(String kernel) {
    BigInteger cores = BigInteger.ZERO;
    int ranks = 0;
    for (Entry member : members) {
      if (member.kernel().equals(kernel)) {
        ranks++;
        cores = cores.or(new BigInteger(member.cores(), 16));
      }
    }
    return ranks > cores.bitCount();
  }

  /** Tells machines apart even when containers give them equal, or different, names. */
  private static String kernel(String fallback) {
    String bootId = Proc.bootId();
    return bootId.isEmpty() ? fallback : bootId;
  }

  /**
   * A hexadecimal mask. A rank that is bound to one core cannot tell alone whether it shares it.
   */
  private static String allowedCores() {
    String key = "Cpus_allowed:";
    for (String line : lines("/proc/self/status")) {
      if (line.startsWith(key)) {
        return line.substring(key.length()).strip().replace(",", "");
      }
    }
    int cores = Runtime.getRuntime().availableProcessors();
    return BigInteger.ONE.shiftLeft(cores).subtract(BigInteger.ONE).toString(16);
  }

  private static List<String> lines(String file) {
    try {
      return Files.readAllLines(Path.of(file), UTF_8);
    } catch (IOException notLinux) {
      return List.of();
    }
  }
}
