package dev.weft.internal.algorithm;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.GroupTopology.Cabling;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.EmulatedFabric.Profile;
import dev.weft.testing.LocalRanks;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** A job of {@link NarrowAccuracyTest}. Its ranks are dealt to the hosts in runs of a length. */
record NarrowJob(Network network, int size, int hosts, boolean reproducible, int run) {
  enum Network {
    TCP,
    RDMA_MESH,
    RDMA_RING
  }

  enum Form {
    ALL_REDUCE,
    BUCKET,
    REDUCE_SCATTER,
    UNEVEN_REDUCE_SCATTER,
    REDUCE
  }

  /** One call. The count is that of a rank's whole input. */
  record Step(Form form, DType type, ReduceOp op, int count, boolean inArena, long seed) {}

  NarrowJob(Network network, int size, int hosts, boolean reproducible) {
    this(network, size, hosts, reproducible, 1);
  }

  static List<NarrowJob> all() {
    List<NarrowJob> jobs = new ArrayList<>();
    for (int size = 2; size <= 18; size++) {
      // One rank a host, and several in hosts of equal or unequal size.
      jobs.add(new NarrowJob(Network.TCP, size, size, false));
      if (size > 2) {
        jobs.add(new NarrowJob(Network.TCP, size, size > 9 ? 2 + size % 3 : (size + 1) / 2, false));
      }
    }
    jobs.addAll(
        List.of(
            new NarrowJob(Network.TCP, 18, 17, false),
            new NarrowJob(Network.TCP, 2, 1, false),
            new NarrowJob(Network.TCP, 3, 1, false),
            new NarrowJob(Network.TCP, 9, 1, false),
            new NarrowJob(Network.TCP, 5, 2, true),
            new NarrowJob(Network.TCP, 10, 2, true, 8),
            new NarrowJob(Network.RDMA_MESH, 3, 3, false),
            new NarrowJob(Network.RDMA_MESH, 6, 6, false),
            new NarrowJob(Network.RDMA_RING, 3, 3, false),
            new NarrowJob(Network.RDMA_RING, 6, 6, false),
            new NarrowJob(Network.RDMA_RING, 4, 4, true)));
    return jobs;
  }

  LocalRanks ranks() {
    Profile profile = size % 2 == 0 ? Profile.UC : Profile.RC;
    LocalRanks ranks =
        switch (network) {
          case TCP -> LocalRanks.of(size);
          case RDMA_MESH -> EmulatedFabric.mesh(size, profile, 1).ranks();
          case RDMA_RING -> EmulatedFabric.ring(size, profile, 2).ranks();
        };
    return ranks.withEach(
        (config, rank) ->
            config.reproducible(reproducible).set("WEFT_HOST_ID", "host" + rank / run % hosts));
  }

  GroupTopology topology() {
    int[] hostOfRank = IntStream.range(0, size).map(rank -> rank / run % hosts).toArray();
    Cabling cabling =
        switch (network) {
          case TCP -> Cabling.SWITCH;
          case RDMA_MESH -> Cabling.MESH;
          case RDMA_RING -> Cabling.RING;
        };
    return new GroupTopology(0, hostOfRank, cabling, reproducible);
  }

  /** Every form at a length between each two thresholds of the table. */
  List<Step> steps() {
    Random random = new Random(31L * size + hosts);
    List<DType> types = List.of(DType.F16, DType.BF16, DType.F8_E4M3, DType.F8_E5M2);
    List<ReduceOp> ops = List.of(ReduceOp.SUM, ReduceOp.AVG, ReduceOp.PROD);
    List<Integer> counts = new ArrayList<>(List.of(130, 1500, 3000, 20_000, 140_000));
    if (size == 3 || (size == 18 && hosts == 17)) {
      counts.add(300_000);
    }
    List<Step> steps = new ArrayList<>();
    for (int count : counts) {
      for (Form form : Form.values()) {
        steps.add(
            new Step(
                form,
                types.get(random.nextInt(types.size())),
                ops.get(random.nextInt(ops.size())),
                (count / size + random.nextInt(9)) * size,
                steps.size() % 2 == 0,
                random.nextLong()));
      }
    }
    if (size == 5) {
      // The longest reduce on a binomial tree.
      int longest = (int) AlgorithmTable.PAIR_BYTES;
      steps.add(new Step(Form.REDUCE, DType.F8_E4M3, ReduceOp.AVG, longest, false, 1));
    }
    return steps;
  }
}
