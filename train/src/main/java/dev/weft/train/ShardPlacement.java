package dev.weft.train;

import java.util.Arrays;
import java.util.List;

/** Decides which ranks hold the parts of sharded state, and which keep their copies. */
final class ShardPlacement {
  /** The ranks of the group that hold parts, in ascending order. */
  final List<Integer> owners;

  /** For each copy and each rank of the group, the rank that keeps it, or -1. */
  private final int[][] keepers;

  /**
   * Each copy goes to the host that has the fewest of that part so far, and there to the rank that
   * keeps the fewest.
   *
   * @param hosts the host of each rank of the group
   */
  ShardPlacement(List<Integer> hosts, List<Integer> owners, int copies) {
    this.owners = owners;
    keepers = new int[Math.min(copies, owners.size() - 1)][hosts.size()];
    int[] load = new int[hosts.size()];
    for (int copy = 0; copy < keepers.length; copy++) {
      Arrays.fill(keepers[copy], -1);
      for (int i = 0; i < owners.size(); i++) {
        int keeper = choose(hosts, i, copy, load);
        keepers[copy][owners.get(i)] = keeper;
        load[keeper]++;
      }
    }
  }

  int copies() {
    return keepers.length;
  }

  int keeper(int copy, int rank) {
    return keepers[copy][rank];
  }

  private int choose(List<Integer> hosts, int place, int copy, int[] load) {
    int owner = owners.get(place);
    int best = -1;
    long bestCost = Long.MAX_VALUE;
    for (int distance = 1; distance < owners.size(); distance++) {
      int rank = owners.get((place + distance) % owners.size());
      long onThatHost = hosts.get(rank).equals(hosts.get(owner)) ? 1 : 0;
      boolean keepsOne = false;
      for (int earlier = 0; earlier < copy; earlier++) {
        keepsOne |= keepers[earlier][owner] == rank;
        onThatHost += hosts.get(keepers[earlier][owner]).equals(hosts.get(rank)) ? 1 : 0;
      }
      long cost = (onThatHost << Integer.SIZE) + load[rank];
      if (!keepsOne && cost < bestCost) {
        best = rank;
        bestCost = cost;
      }
    }
    return best;
  }
}
