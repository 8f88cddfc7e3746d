package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.transport.Transport;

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

  @Override
  public void close() {
    rank.release();
  }
}
