package dev.weft.internal.failure;

import java.util.Random;

/**
 * Rules on one of {@link TwoHosts} that cut the cable, all at the same moment.
 *
 * @param verdict what nftables does with a TCP packet
 */
record Firewall(int host, String verdict, boolean inbound, boolean outbound) {
  static final String DROP = "drop";
  static final String REJECT = "reject with icmp type port-unreachable";
  static final String RESET = "reject with tcp reset";

  private static final String[] REJECTIONS = {
    REJECT, "reject with icmp type host-unreachable", "reject with icmp type admin-prohibited"
  };

  static Firewall bothWays(int host, String verdict) {
    return new Firewall(host, verdict, true, true);
  }

  static Firewall random(Fault fault, Random random) {
    String rejection = REJECTIONS[random.nextInt(REJECTIONS.length)];
    int host = random.nextInt(2);
    boolean inbound = random.nextBoolean();
    return switch (fault) {
      case DROP -> bothWays(host, DROP);
      case REJECT -> bothWays(host, rejection);
      case RESET -> bothWays(host, RESET);
      case DROP_ONE_WAY -> new Firewall(host, DROP, inbound, !inbound);
      case REJECT_ONE_WAY -> new Firewall(host, rejection, inbound, !inbound);
      case RESET_ONE_WAY -> new Firewall(host, RESET, inbound, !inbound);
      default -> random(Fault.values()[Fault.DROP.ordinal() + random.nextInt(6)], random);
    };
  }

  /** Whether packets from the other host still reach this one. */
  boolean letsReach(int receiver) {
    return receiver == host ? !inbound : !outbound;
  }

  void raise(TwoHosts hosts) {
    hosts.run(host, command());
  }

  void remove(TwoHosts hosts) {
    hosts.run(host, "nft delete table ip cut");
  }

  String command() {
    return "nft 'add table ip cut;"
        + (inbound ? chain("input", "iifname") : "")
        + (outbound ? chain("output", "oifname") : "")
        + "'";
  }

  private String chain(String hook, String device) {
    // The resets that one chain forges must pass the other.
    String exception = verdict.equals(RESET) ? "tcp flags & rst == 0" : "";
    return ("add chain ip cut %1$s { type filter hook %1$s priority 0; };"
            + " add rule ip cut %1$s %2$s cable meta l4proto tcp %3$s %4$s;")
        .formatted(hook, device, exception, verdict);
  }
}
