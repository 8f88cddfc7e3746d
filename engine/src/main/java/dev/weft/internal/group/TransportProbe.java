package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.device.NcclChoice;
import dev.weft.internal.transport.Transport;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A rank that has joined a job and chosen its transports as a trainer would, but forms no group, so
 * that its links can be tried one by one.
 */
public final class TransportProbe implements AutoCloseable {
  private final RankContext rank;

  public TransportProbe(Config config) {
    rank = RankContext.join(config, TransportPlan::of);
  }

  public ControlPlane job() {
    return rank.control;
  }

  public Transport between(int one, int other) {
    return rank.transports.between(one, other);
  }

  /** Whether this machine runs more ranks than it has cores for them. */
  public boolean isCrowded() {
    return rank.hosts.isCrowded();
  }

  /** What the choice of NCCL would know of the links of the whole job. */
  public NcclChoice.Network network() {
    List<Integer> world = IntStream.range(0, job().size()).boxed().toList();
    boolean ring =
        rank.transports.layout(world, job().rank(), rank.reproducible, rank.hosts).isRing();
    return GroupNccl.network(rank, world, ring);
  }

  /** This rank's place among those of its host. */
  public int localRank() {
    int own = job().rank();
    return (int) IntStream.range(0, own).filter(other -> rank.hosts.together(own, other)).count();
  }

  @Override
  public void close() {
    rank.release();
  }
}
