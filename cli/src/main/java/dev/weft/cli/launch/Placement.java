package dev.weft.cli.launch;

import org.jspecify.annotations.Nullable;

/**
 * Where this host's ranks stand in their job.
 *
 * @param firstRank the world rank of the first of them
 * @param worldSize the number of ranks on all hosts
 * @param coordinator where the hosts meet, or null if the launcher makes a job of its own
 */
record Placement(int firstRank, int worldSize, @Nullable String coordinator) {
  /** A whole job on this host. */
  static Placement alone(int ranks) {
    return new Placement(0, ranks, null);
  }
}
