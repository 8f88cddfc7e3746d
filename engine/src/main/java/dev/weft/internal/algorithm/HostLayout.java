package dev.weft.internal.algorithm;

import java.util.Arrays;
import java.util.stream.IntStream;

/** Which ranks of a group are on which host. Each host lists its ranks in ascending order. */
final class HostLayout {
  private final int[] hosts;
  private final int[] positions;
  private final int[][] members;

  /** All ranks, host after host, and where each host begins among them. */
  private final int[] byHost;

  private final int[] starts;
  private final int[] distinctSizes;
  private final boolean numberedByHost;

  /** Takes the host of each rank, numbered from 0 as they first occur. */
  HostLayout(int[] hosts) {
    this.hosts = hosts.clone();
    positions = new int[hosts.length];
    int[] sizes = new int[IntStream.of(hosts).max().orElseThrow() + 1];
    boolean ascending = true;
    for (int rank = 0; rank < hosts.length; rank++) {
      positions[rank] = sizes[hosts[rank]]++;
      ascending &= rank == 0 || hosts[rank - 1] <= hosts[rank];
    }
    numberedByHost = ascending;
    members = new int[sizes.length][];
    byHost = new int[hosts.length];
    starts = new int[sizes.length];
    for (int host = 0; host < sizes.length; host++) {
      members[host] = new int[sizes[host]];
      starts[host] = host == 0 ? 0 : starts[host - 1] + sizes[host - 1];
    }
    for (int rank = 0; rank < hosts.length; rank++) {
      members[hosts[rank]][positions[rank]] = rank;
      byHost[starts[hosts[rank]] + positions[rank]] = rank;
    }
    Arrays.sort(sizes);
    int distinct = 1;
    for (int size : sizes) {
      if (size != sizes[distinct - 1]) {
        sizes[distinct++] = size;
      }
    }
    distinctSizes = Arrays.copyOf(sizes, distinct);
  }

  int count() {
    return members.length;
  }

  int ranks() {
    return hosts.length;
  }

  int hostOf(int rank) {
    return hosts[rank];
  }

  /** How many ranks of its host come before a rank. */
  int positionOf(int rank) {
    return positions[rank];
  }

  int size(int host) {
    return members[host].length;
  }

  /** The rank at a position on a host. Positions wrap round. */
  int member(int host, int position) {
    return members[host][position % members[host].length];
  }

  /** A rank's place in an order that begins with the root, and lists one host after the other. */
  int placeAfter(int root, int rank) {
    int home = hosts[root];
    return hosts[rank] == home
        ? Math.floorMod(positions[rank] - positions[root], size(home))
        : Math.floorMod(starts[hosts[rank]] + positions[rank] - starts[home], hosts.length);
  }

  /** The inverse of {@link #placeAfter}. */
  int rankAfter(int root, int place) {
    int home = hosts[root];
    return place < size(home)
        ? member(home, positions[root] + place)
        : byHost[(starts[home] + place) % hosts.length];
  }

  /** The numbers of ranks that hosts have, each once and in ascending order. */
  int[] distinctSizes() {
    return distinctSizes;
  }

  int largestSize() {
    return distinctSizes[distinctSizes.length - 1];
  }

  /** Whether the ranks of each host are consecutive. */
  boolean isNumberedByHost() {
    return numberedByHost;
  }

  /** The length of the blocks that belong to a host's ranks, given a block for every rank. */
  long lengthOn(int host, Blocks blocks) {
    long bytes = 0;
    for (int rank : members[host]) {
      bytes += blocks.length(rank);
    }
    return bytes;
  }

  RankSubset hostMates(int rank) {
    return new RankSubset(members[hosts[rank]], rank);
  }

  /** One rank of each host: the one at this rank's position. */
  RankSubset counterparts(int rank) {
    return new RankSubset(
        IntStream.range(0, count()).map(host -> member(host, positions[rank])).toArray(), rank);
  }
}
