package dev.weft.internal.rendezvous;

import dev.weft.internal.config.Variables;
import org.jspecify.annotations.Nullable;

/**
 * What an elastic rank needs to know of its launch, which is the same when it is restarted.
 *
 * @param rank the rank that its launcher gave it
 * @param attempt the name of this try at the job
 * @param coordinator where the job meets, unless a port file or a side channel says that
 * @param key tells the job from others that its user runs on this host, or is null if nothing does
 */
public record LaunchPlace(
    int rank, String attempt, RendezvousAddress.@Nullable At coordinator, @Nullable String key) {
  /** Null if nothing launched this process as a rank. */
  public static @Nullable LaunchPlace detect(Variables variables) {
    LauncherEnvironment launch = LauncherEnvironment.detect(variables);
    if (launch == null) {
      return null;
    }
    RendezvousAddress where = launch.rendezvous();
    String key = where instanceof RendezvousAddress.OnThisHost local ? local.key() : null;
    RendezvousAddress.At at = where instanceof RendezvousAddress.At named ? named : null;
    if (at != null) {
      key = at.hosts() + " " + at.ports() + " " + at.meeting();
    }
    return new LaunchPlace(
        launch.rank(),
        launch.attempt(),
        at,
        key == null
            ? null
            : Long.toHexString(RendezvousAddress.digest(key + " " + launch.attempt())));
  }
}
