package dev.weft.micrometer;

import dev.weft.Group;
import dev.weft.Metrics;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;

/**
 * Publishes one rank's {@link Metrics} as meters whose names start with {@code weft.} and whose tag
 * {@code rank} is the world rank. The meters are read only when the registry asks, so they cost a
 * call nothing.
 *
 * {@snippet :
 * new WeftMetrics(world).bindTo(registry);
 * }
 *
 * <p>Bind once for each job: the meters cover all of the rank's groups, also those that are split
 * or shrunk later, and follow the job when it grows. Binding a later job with the same rank and
 * tags replaces the earlier meters.
 */
public final class WeftMetrics implements MeterBinder {
  private final Group group;
  private final Tags extraTags;

  /**
   * Describes the meters of a rank.
   *
   * @param group any of the rank's groups, which may be closed later
   */
  public WeftMetrics(Group group) {
    this(group, Tags.empty());
  }

  /**
   * Describes the meters of a rank, with more tags.
   *
   * @param group any of the rank's groups, which may be closed later
   * @param tags added to every meter, such as the job's name
   */
  public WeftMetrics(Group group, Iterable<Tag> tags) {
    if (group == null) {
      throw new IllegalArgumentException("the group is null; pass the one from Weft.init()");
    }
    this.group = group;
    this.extraTags = Tags.of(tags);
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    new RankMeters(registry, new SnapshotCache(group), extraTags).register();
  }
}
