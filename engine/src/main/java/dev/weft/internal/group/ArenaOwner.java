package dev.weft.internal.group;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.jit.Warmup;
import dev.weft.internal.memory.SharedArena;
import java.util.List;

/** Names the rank in its arenas' errors, and lets a large allocation wait for the warm-up. */
final class ArenaOwner implements SharedArena.Owner {
  private final ControlPlane control;
  private final Warmup warmup;

  ArenaOwner(ControlPlane control, Warmup warmup) {
    this.control = control;
    this.warmup = warmup;
  }

  @Override
  public void allocated(long bytes) {
    warmup.afterAllocation(bytes);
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
