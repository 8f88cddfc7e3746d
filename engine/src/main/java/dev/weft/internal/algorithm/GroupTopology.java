package dev.weft.internal.algorithm;

/**
 * Tells which ranks of a group share a host, and whether they are cabled as a ring. Everything here
 * but the rank is the same on all members.
 */
public final class GroupTopology {
  private final int rank;
  private final HostLayout hosts;
  private final boolean ring;
  private final boolean reproducible;

  /**
   * Describes a group.
   *
   * @param hosts for each rank, which set of ranks it shares memory with, numbered from 0 as they
   *     first occur
   * @param ring whether ranks should talk only to their two neighbours
   */
  public GroupTopology(int rank, int[] hosts, boolean ring, boolean reproducible) {
    this.rank = rank;
    this.hosts = new HostLayout(hosts);
    this.ring = ring && hosts.length > 2;
    this.reproducible = reproducible;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return hosts.ranks();
  }

  public boolean isRing() {
    return ring;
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
