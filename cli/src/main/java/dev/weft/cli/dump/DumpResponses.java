package dev.weft.cli.dump;

import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Tracks which ranks have written a dump in answer to a request. Create it before posting the
 * request, so that it knows which files are older.
 */
public final class DumpResponses {
  /** How far one job has answered. */
  public record Job(String id, int worldSize, List<Integer> silentRanks) {}

  private final Path folder;
  private final Map<Path, List<?>> versions = new HashMap<>();
  private final Map<String, BitSet> answered = new TreeMap<>();
  private final Map<String, Integer> worldSizes = new HashMap<>();

  public DumpResponses(Path folder) throws IOException {
    this.folder = folder;
    for (DumpFile file : candidates()) {
      hasChanged(file.path());
    }
  }

  /** The jobs of which at least one rank has answered the request with this token. */
  public List<Job> poll(String token) throws IOException {
    for (DumpFile file : candidates()) {
      if (hasChanged(file.path())) {
        count(file, token);
      }
    }
    return answered.entrySet().stream().map(job -> describe(job.getKey(), job.getValue())).toList();
  }

  /** A rank writes its JSON last. */
  private List<DumpFile> candidates() throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .map(file -> DumpFile.of(file, DumpName.of(file.getFileName().toString())))
          .filter(file -> file.name().weftJob() != null && file.name().ending().equals(".json"))
          .filter(file -> Files.isRegularFile(file.path()))
          .toList();
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private boolean hasChanged(Path file) throws IOException {
    try {
      BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class);
      List<?> version = Arrays.asList(now.fileKey(), now.lastModifiedTime(), now.size());
      return !version.equals(versions.put(file, version));
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  private void count(DumpFile file, String token) {
    try {
      Dump dump = new DumpReader(new ConcurrentHashMap<>()).read(file);
      DumpOrigin origin = dump.origin();
      if (origin != null && origin.requestToken().equals(token)) {
        answered.computeIfAbsent(origin.job(), _ -> new BitSet()).set(dump.rank());
        worldSizes.put(origin.job(), origin.worldSize());
      }
    } catch (BadDumpException e) {
      // Perhaps replaced while it was read, so it gets another look.
      versions.remove(file.path());
    }
  }

  private Job describe(String id, BitSet ranks) {
    int size = worldSizes.getOrDefault(id, 0);
    return new Job(id, size, IntStream.range(0, size).filter(r -> !ranks.get(r)).boxed().toList());
  }
}
