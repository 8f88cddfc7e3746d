package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.transport.TransportFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Joins a job and builds its world group. */
public final class DefaultGroupFactory implements Function<Config, Group> {
  /** For {@code Weft.init}, which finds this class by its name. */
  public DefaultGroupFactory() {}

  @Override
  public Group apply(Config config) {
    return formWorld(new RankContext(config, TransportPlan::of));
  }

  /**
   * Joins as with {@code WEFT_TRANSPORT=verbs}, but on the verbs transport of the given factory.
   */
  public static Group joinOverVerbs(Config config, TransportFactory verbs) {
    return formWorld(new RankContext(config, settings -> TransportPlan.ofVerbs(verbs)));
  }

  private static Group formWorld(RankContext rank) {
    try {
      Preloader.run();
      List<Integer> everyone = new ArrayList<>();
      for (int member = 0; member < rank.control.size(); member++) {
        everyone.add(member);
      }
      GroupCore core = new GroupCore(rank, new GroupId(0, "0", everyone), "default_pg", null);
      Group world = DefaultGroup.open(core, CallOptions.NONE);
      rank.warmup.afterJoin(everyone.size(), rank.hosts.isCrowded());
      return world;
    } catch (RuntimeException | Error e) {
      rank.control.failIfExhausted(e);
      throw e;
    } finally {
      rank.release();
    }
  }
}
