package dev.weft.internal.algorithm;

/**
 * Tells which ranks of a group share a host, and how the hosts are cabled. Everything here but the
 * rank is the same on all members.
 */
public final class GroupTopology {
  /** How the hosts reach each other. */
  public enum Cabling {
    /** All of a host's traffic shares one link. */
    SWITCH,
    /** All ranks are on one machine, and those that share no memory use TCP. */
    LOOPBACK,
    /** No link is known to be shared. A host may have a cable to each other host. */
    MESH,
    /** Ranks should talk only to their two neighbours. */
    RING
  }

  private final int rank;
  private final HostLayout hosts;
  private final Cabling cabling;
  private final boolean reproducible;

  /**
   * Describes a group.
   *
   * @param hosts for each rank, which set of ranks it shares memory with, numbered from 0 as they
   *     first occur
   */
  public GroupTopology(int rank, int[] hosts, Cabling cabling, boolean reproducible) {
    this.rank = rank;
    this.hosts = new HostLayout(hosts);
    this.cabling = cabling == Cabling.RING && hosts.length <= 2 ? Cabling.MESH : cabling;
    this.reproducible = reproducible;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return hosts.ranks();
  }

  public boolean isRing() {
    return cabling == Cabling.RING;
  }

  boolean isSwitched() {
    return cabling == Cabling.SWITCH;
  }

  boolean usesTcp() {
    return !sharesMemory() && (cabling == Cabling.SWITCH || cabling == Cabling.LOOPBACK);
  }

  HostLayout hosts() {
    return hosts;
  }

  boolean sharesMemory() {
    return hosts.count() == 1;
  }

  /** Whether reductions must fold in rank order. */
  boolean isCanonical() {
    return reproducible || sharesMemory();
  }

  boolean hasTwoLevels() {
    return hosts.count() > 1 && hosts.count() < size();
  }
}
