package dev.weft.train;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds a holder for any element of an array, among holders whose ranges may overlap. */
final class RangeIndex {
  /** A range of one holder, which starts at {@code offset} among that holder's elements. */
  record Range(long start, long end, int holder, long offset) {}

  /** Each range reaches further than all that start before it. */
  private final TreeMap<Long, Range> byStart = new TreeMap<>();

  /** Takes each holder's starts and ends. */
  RangeIndex(List<long[]> holdings) {
    List<Range> all = new ArrayList<>();
    for (int holder = 0; holder < holdings.size(); holder++) {
      long[] ranges = holdings.get(holder);
      long offset = 0;
      for (int i = 0; i < ranges.length; i += 2) {
        all.add(new Range(ranges[i], ranges[i + 1], holder, offset));
        offset += ranges[i + 1] - ranges[i];
      }
    }
    all.sort(Comparator.comparingLong(Range::start));
    long reach = 0;
    for (Range range : all) {
      if (range.end > Math.max(reach, range.start)) {
        byStart.put(range.start, range);
        reach = range.end;
      }
    }
  }

  @Nullable Range find(long element) {
    Map.Entry<Long, Range> floor = byStart.floorEntry(element);
    return floor != null && element < floor.getValue().end ? floor.getValue() : null;
  }

  /** The first element that nobody holds. */
  long firstGap() {
    long element = 0;
    for (Range range = find(0); range != null; range = find(element)) {
      element = range.end;
    }
    return element;
  }
}
