package dev.weft.runtime;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.bootstrap.Peers;
import dev.weft.kernel.Kernels;
import dev.weft.runtime.failure.GroupId;
import dev.weft.spi.GroupFactory;
import dev.weft.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Joins a job and builds its world group. */
public final class Launch implements GroupFactory {
  /** For the service loader. */
  public Launch() {}

  @Override
  public Group join(Config config) {
    return join(config, null);
  }

  /** Joins with {@code fabric}, if there is one, in place of libibverbs and as the transport. */
  public static Group join(Config config, @Nullable Function<Peers, Transport> fabric) {
    Rank rank = new Rank(config, fabric);
    try {
      Preloader.run();
      List<Integer> everyone = new ArrayList<>();
      for (int member = 0; member < rank.job.size(); member++) {
        everyone.add(member);
      }
      Group world = new RankGroup(rank, new GroupId(0, "0", everyone), "default_pg", null);
      // On crowded cores, compiling what may never be used would hold up every rank.
      if (everyone.size() > 1 && !rank.hosts.isCrowded()) {
        Kernels.warmUp();
      }
      return world;
    } catch (RuntimeException | Error e) {
      rank.job.failIfExhausted(e);
      throw e;
    } finally {
      rank.release();
    }
  }
}
