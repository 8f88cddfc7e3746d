package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.bootstrap.Job;
import dev.weft.kernel.Kernels;
import dev.weft.memory.SharedArena;
import java.util.List;

/** A rank's part in the arenas that its groups open. */
final class ArenaOwner implements SharedArena.Owner {
  private final Job job;
  private final long patienceNanos;

  ArenaOwner(Job job, long patienceNanos) {
    this.job = job;
    this.patienceNanos = patienceNanos;
  }

  /**
   * Large buffers are part of a job's set-up, which can afford a wait better than its first step.
   */
  @Override
  public void allocatedLarge() {
    Kernels.yieldToWarmUp(patienceNanos);
  }

  @Override
  public WeftException lacks(WeftException shortage) {
    WeftException named =
        new WeftException(job.name(job.rank()) + ": " + shortage.getMessage(), List.of(job.rank()));
    named.initCause(shortage);
    return named;
  }
}
