package dev.weft.internal.group;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.kernel.Kernels;
import dev.weft.internal.memory.SharedArena;
import java.util.List;

/** A rank's part in the arenas that its groups open. */
final class ArenaOwner implements SharedArena.Owner {
  private final ControlPlane control;
  private final long patienceNanos;

  ArenaOwner(ControlPlane control, long patienceNanos) {
    this.control = control;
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
        new WeftException(
            control.name(control.rank()) + ": " + shortage.getMessage(), List.of(control.rank()));
    named.initCause(shortage);
    return named;
  }
}
