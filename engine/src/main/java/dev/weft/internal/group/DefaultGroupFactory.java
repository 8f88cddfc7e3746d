package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Joins a job and builds its world group. */
public final class DefaultGroupFactory implements Function<Config, Group> {
  /** For {@code Weft.init}, which finds this class by its name. */
  public DefaultGroupFactory() {}

  @Override
  public Group apply(Config config) {
    return join(config, null);
  }

  /** Joins with {@code fabric}, if there is one, in place of libibverbs and as the transport. */
  public static Group join(Config config, @Nullable Function<ControlChannel, Transport> fabric) {
    RankContext rank = new RankContext(config, fabric);
    try {
      Preloader.run();
      List<Integer> everyone = new ArrayList<>();
      for (int member = 0; member < rank.control.size(); member++) {
        everyone.add(member);
      }
      Group world = new DefaultGroup(rank, new GroupId(0, "0", everyone), "default_pg", null);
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
