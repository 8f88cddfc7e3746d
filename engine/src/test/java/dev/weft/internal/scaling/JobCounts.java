package dev.weft.internal.scaling;

import dev.weft.internal.scaling.AccessLog.Range;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Adds up the logs of a job, while its memory is still mapped. */
public final class JobCounts {
  static final long LINE_BYTES = 64;

  /**
   * What one call costs the busiest rank, and in the last component the whole job.
   *
   * @param messages the slots of ring buffers that it publishes
   * @param polled the lines of ring buffers that it loads, however often
   * @param pieces its copies, and the inputs of its folds
   * @param bytes what those read
   * @param lines the distinct cache lines that it reads or writes, in any memory
   * @param contended the lines that several ranks write
   */
  record Cost(long messages, long polled, long pieces, long bytes, long lines, long contended) {
    Cost max(Cost other) {
      return new Cost(
          Math.max(messages, other.messages),
          Math.max(polled, other.polled),
          Math.max(pieces, other.pieces),
          Math.max(bytes, other.bytes),
          Math.max(lines, other.lines),
          Math.max(contended, other.contended));
    }
  }

  private record Lines(long first, long end) {}

  final Map<Call, Cost> costs = new LinkedHashMap<>();

  /** The most shared files, other than the caller's arenas, that a rank uses in all the calls. */
  final long mappings;

  /** The memory of all ranks' such files, divided by the number of ranks. */
  final long sharedBytes;

  private final SharedFiles files = new SharedFiles();

  /** Takes a log for each rank and call, and a buffer of each arena. */
  public JobCounts(List<Call> calls, List<List<AccessLog>> logs, List<MemorySegment> arenas) {
    List<Set<Long>> used = Stream.<Set<Long>>generate(HashSet::new).limit(logs.size()).toList();
    for (int call = 0; call < calls.size(); call++) {
      Cost most = new Cost(0, 0, 0, 0, 0, 0);
      List<Lines> written = new ArrayList<>();
      for (int rank = 0; rank < logs.size(); rank++) {
        most = most.max(cost(logs.get(rank).get(call), written, used.get(rank)));
      }
      long contended = count(written) - count(union(written));
      costs.put(calls.get(call), most.max(new Cost(0, 0, 0, 0, 0, contended)));
    }
    Set<Long> notCounted = new HashSet<>(Set.of(SharedFiles.NONE));
    arenas.forEach(buffer -> notCounted.add(SharedFiles.fileOf(files.identity(buffer.address()))));
    used.forEach(own -> own.removeAll(notCounted));
    mappings = used.stream().mapToLong(Set::size).max().orElseThrow();
    sharedBytes =
        used.stream().flatMap(Set::stream).distinct().mapToLong(files::bytesOf).sum() / logs.size();
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    costs.forEach((call, cost) -> text.append(call).append(' ').append(cost).append('\n'));
    return text + "mappings " + mappings + ", shared KiB " + sharedBytes / 1024 + "\n";
  }

  /** One rank's cost. Adds the lines that it wrote and the files that it used to those given. */
  private Cost cost(AccessLog log, List<Lines> written, Set<Long> used) {
    List<Lines> polled = lines(log.polled);
    List<Lines> touched = lines(log.writes);
    written.addAll(touched);
    touched.addAll(polled);
    touched.addAll(lines(log.reads));
    touched = union(touched);
    touched.forEach(run -> used.add(SharedFiles.fileOf(run.first * LINE_BYTES)));
    long bytes = log.reads.stream().mapToLong(Range::bytes).sum();
    return new Cost(log.messages, count(polled), log.reads.size(), bytes, count(touched), 0);
  }

  private List<Lines> lines(Collection<Range> ranges) {
    List<Lines> runs = new ArrayList<>();
    for (Range range : ranges) {
      if (range.bytes() > 0) {
        long start = files.identity(range.address());
        runs.add(new Lines(start / LINE_BYTES, Math.ceilDiv(start + range.bytes(), LINE_BYTES)));
      }
    }
    return union(runs);
  }

  private static List<Lines> union(List<Lines> runs) {
    List<Lines> sorted = new ArrayList<>(runs);
    sorted.sort(Comparator.comparingLong(Lines::first));
    List<Lines> merged = new ArrayList<>();
    for (Lines run : sorted) {
      if (merged.isEmpty() || merged.getLast().end < run.first) {
        merged.add(run);
      } else if (merged.getLast().end < run.end) {
        merged.add(new Lines(merged.removeLast().first, run.end));
      }
    }
    return merged;
  }

  private static long count(List<Lines> runs) {
    return runs.stream().mapToLong(run -> run.end - run.first).sum();
  }
}
