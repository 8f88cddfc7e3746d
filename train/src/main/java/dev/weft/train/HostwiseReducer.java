package dev.weft.train;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Adds each host's gradients in F32, and compresses only between the hosts' first ranks. If every
 * rank sent its own, compression could put more on the network than it saves.
 */
final class HostwiseReducer implements BucketReducer {
  private final int ranks;
  private final Group host;
  private final List<MemorySegment> wholes;

  /** Only the host's first rank has it. */
  private final @Nullable CompressedReducer betweenHosts;

  HostwiseReducer(
      int ranks, Group host, List<MemorySegment> wholes, @Nullable CompressedReducer betweenHosts) {
    this.ranks = ranks;
    this.host = host;
    this.wholes = wholes;
    this.betweenHosts = betweenHosts;
  }

  @Override
  public void average(int bucket, double weight) {
    MemorySegment whole = wholes.get(bucket);
    FloatSegments.scale(whole, weight / ranks);
    try {
      host.reduce(whole, whole, DType.F32, ReduceOp.SUM, 0);
      if (betweenHosts != null) {
        betweenHosts.sum(bucket);
      }
      host.broadcast(whole, 0);
    } catch (WeftException e) {
      // Ranks wait in the group that has not failed. Closing it hands them this failure and
      // culprit.
      try (host;
          Group _ = betweenHosts == null ? null : betweenHosts.group()) {
        throw e;
      }
    }
  }

  @Override
  public boolean isResidualSpoilt() {
    return betweenHosts != null && betweenHosts.isResidualSpoilt();
  }

  @Override
  public void scaleResidual(double factor) {
    if (betweenHosts != null) {
      betweenHosts.scaleResidual(factor);
    }
  }
}
