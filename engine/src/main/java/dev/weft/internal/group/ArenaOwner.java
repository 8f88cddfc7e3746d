package dev.weft.internal.group;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.jit.Warmup;
import dev.weft.internal.memory.SharedArena;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Names the rank in its arenas' errors, and lets a large allocation wait for the warm-up. */
final class ArenaOwner implements SharedArena.Owner {
  private final ControlPlane first;
  private final @Nullable ElasticRank elastic;
  private final Warmup warmup;
  private final boolean crowded;

  ArenaOwner(RankContext rank) {
    first = rank.control;
    elastic = rank.elastic;
    warmup = rank.warmup;
    crowded = rank.hosts.isCrowded();
  }

  @Override
  public void allocated(long bytes) {
    warmup.afterAllocation(bytes, first.size(), crowded);
  }

  @Override
  public WeftException lacks(WeftException shortage) {
    // An arena outlives epochs, and its rank may have another number by now.
    ControlPlane control = elastic == null ? first : elastic.controlOr(first);
    WeftException named =
        new WeftException(
            control.name(control.rank()) + ": " + shortage.getMessage(), List.of(control.rank()));
    named.initCause(shortage);
    return named;
  }
}
