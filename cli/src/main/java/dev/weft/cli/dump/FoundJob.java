package dev.weft.cli.dump;

import java.util.List;
import java.util.NavigableMap;

/**
 * One run of a job among the files of a folder.
 *
 * @param id what {@code --job} takes
 * @param ranks the latest dump of each rank; of a Weft job that is not chosen, only a sample
 * @param worldSize the number of ranks that the dumps state, or 0
 * @param time of its latest dump or call, in nanoseconds since the Unix epoch
 * @param notes doubts about its files
 */
record FoundJob(
    String id,
    NavigableMap<Integer, LoadedFile> ranks,
    int worldSize,
    long time,
    List<String> notes) {

  LoadedFile first() {
    return ranks.firstEntry().getValue();
  }

  boolean isWefts() {
    return first().origin != null;
  }

  /** Whether the dumps show that no rank is missing. */
  boolean isComplete() {
    return worldSize > 0 && ranks.size() >= worldSize;
  }

  boolean isInTopFolder() {
    return ranks.values().stream().anyMatch(rank -> rank.file.name().folder().isEmpty());
  }
}
