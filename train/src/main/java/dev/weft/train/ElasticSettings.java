package dev.weft.train;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The settings of an {@link Elastic} job. None changes once the job has begun. */
final class ElasticSettings {
  static final Duration DEFAULT_PATIENCE = Duration.ofMinutes(10);

  long commitEvery = 1;
  int minSize = 1;
  Duration patience = DEFAULT_PATIENCE;
  int maxSize = Integer.MAX_VALUE;
  int shardCopies = 1;
  int tries = 3;

  /** A little less than the 30 s after which most schedulers send SIGKILL. */
  Duration leaveWithin = Duration.ofSeconds(25);

  @Nullable Path checkpointFolder;
  long checkpointEvery;
  int checkpointsKept;

  /** The settings that decide which calls a rank makes, so that all ranks must share them. */
  Map<String, String> shared() {
    return Map.of(
        "commitEvery", Long.toString(commitEvery),
        "minSize", Integer.toString(minSize),
        "maxSize", maxSize == Integer.MAX_VALUE ? "no limit" : Integer.toString(maxSize),
        "shardCopies", Integer.toString(shardCopies),
        "checkpoints", checkpointFolder == null ? "none" : "every " + checkpointEvery + " steps");
  }
}
