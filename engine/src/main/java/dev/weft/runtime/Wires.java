package dev.weft.runtime;

import dev.weft.Config;
import dev.weft.bootstrap.Job;
import dev.weft.transport.Transport;

/**
 * A rank that has joined a job and chosen its transports as a trainer would, but forms no group, so
 * that its links can be tried one by one.
 */
public final class Wires implements AutoCloseable {
  private final Rank rank;

  public Wires(Config config) {
    rank = new Rank(config, null);
  }

  public Job job() {
    return rank.job;
  }

  public Transport between(int one, int other) {
    return rank.routes.between(one, other);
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
