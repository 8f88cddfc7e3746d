package dev.weft.conformance;

import static dev.weft.conformance.Conformance.require;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Checks the methods of a group that take no segments. */
final class Conveniences {
  private Conveniences() {}

  static void check(Group group) {
    places(group);
    numbers(group);
    bytes(group);
  }

  private static void places(Group group) {
    List<Integer> hosts = group.hosts();
    Integer mine = hosts.get(group.rank());
    require(hosts.size() == group.size() && hosts.getFirst() == 0, "the hosts are " + hosts);
    require(
        group.localSize() == Collections.frequency(hosts, mine),
        "localSize does not match " + hosts);
    require(
        group.localRank() == Collections.frequency(hosts.subList(0, group.rank()), mine),
        "localRank does not match " + hosts);
    require(group.transportTo(group.rank()).equals("self"), "a rank does not reach itself as self");
  }

  private static void numbers(Group group) {
    int rank = group.rank();
    int size = group.size();
    int ranks = size * (size - 1) / 2;
    require(
        group.allReduce((long) rank << 40, ReduceOp.SUM) == (long) ranks << 40,
        "the sum of a long is wrong");
    require(
        group.allReduce((double) rank, ReduceOp.AVG) == (size - 1) / 2.0,
        "the mean of a double is wrong");

    int[] ints = {rank, -rank};
    long[] longs = {rank, -rank};
    float[] floats = {rank, 0.5f};
    double[] doubles = {rank, -0.5};
    group.allReduce(ints, ReduceOp.MIN);
    group.allReduce(longs, ReduceOp.MAX);
    group.allReduce(floats, ReduceOp.SUM);
    group.allReduce(doubles, ReduceOp.AVG);
    require(Arrays.equals(ints, new int[] {0, 1 - size}), "the least ints are wrong");
    require(Arrays.equals(longs, new long[] {size - 1, 0}), "the greatest longs are wrong");
    require(Arrays.equals(floats, new float[] {ranks, size / 2f}), "the sums of floats are wrong");
    require(
        Arrays.equals(doubles, new double[] {(size - 1) / 2.0, -0.5}),
        "the means of doubles are wrong");
  }

  private static void bytes(Group group) {
    int rank = group.rank();
    int root = group.size() - 1;
    Model model = new Model(group.size(), true, 5);
    for (int length : new int[] {0, 20_001}) {
      byte[] sent = model.block(root, 0, length);
      require(
          Arrays.equals(group.broadcastBytes(rank == root ? sent : null, root), sent),
          "broadcastBytes changed " + length + " bytes");
    }
    List<byte[]> all = group.allGatherBytes(model.block(rank, 0, 37L * rank));
    require(all.size() == group.size(), "allGatherBytes gave " + all.size() + " arrays");
    for (int from = 0; from < all.size(); from++) {
      require(
          Arrays.equals(all.get(from), model.block(from, 0, 37L * from)),
          "allGatherBytes changed the bytes of rank " + from);
    }
    if (rank % 2 == 1) {
      require(
          Arrays.equals(group.recvBytes(rank - 1), model.block(rank - 1, rank, 500L * (rank - 1))),
          "recvBytes changed the message");
    } else if (rank < root) {
      group.sendBytes(model.block(rank, rank + 1, 500L * rank), rank + 1);
    }
  }
}
