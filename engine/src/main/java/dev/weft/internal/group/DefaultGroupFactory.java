package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.config.Settings;
import dev.weft.internal.kernel.Kernels;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.transport.TransportFactory;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Joins a job and builds its world group. */
public final class DefaultGroupFactory implements BiFunction<Config, Boolean, Group> {
  /** For {@code Weft}, which finds this class by its name. */
  public DefaultGroupFactory() {}

  @Override
  public Group apply(Config config, Boolean elastic) {
    return join(config, elastic, TransportPlan::of);
  }

  /**
   * Joins as with {@code WEFT_TRANSPORT=verbs}, but on the verbs transport of the given factory.
   */
  public static Group joinOverVerbs(Config config, boolean elastic, TransportFactory verbs) {
    return join(config, elastic, settings -> TransportPlan.ofVerbs(verbs));
  }

  private static Group join(
      Config config, boolean elastic, Function<Settings, TransportPlan> planner) {
    return formWorld(
        elastic ? new ElasticJoin(config, planner).run() : RankContext.join(config, planner));
  }

  private static Group formWorld(RankContext rank) {
    try {
      Preloader.run();
      // A job of one has no event loop to do this, and needs the room to close on a full heap.
      HeapReserve.restore();
      Group world = DefaultGroup.open(GroupCore.ofWorld(rank), CallOptions.NONE);
      if (rank.control.size() > 1 && !rank.hosts.isCrowded()) {
        Kernels.warnIfScalar();
      }
      rank.warmup.afterJoin(rank.control.size(), rank.hosts.hasSpareCores());
      return world;
    } catch (RuntimeException | Error e) {
      rank.control.failIfExhausted(e);
      throw e;
    } finally {
      rank.release();
    }
  }
}
