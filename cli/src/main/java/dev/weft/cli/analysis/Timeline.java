package dev.weft.cli.analysis;

import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.json.JsonWriter;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.io.IOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Writes dumps in the Trace Event format that Perfetto opens. Each rank is a process with one
 * track; calls that overlap get further rows, because slices of a row must nest.
 */
public final class Timeline {
  private static final int MOST_ROWS = 32;

  private final long origin;
  private final long latest;

  private Timeline(DumpSet set) {
    var times =
        set.dumps().stream()
            .flatMap(dump -> dump.calls().stream())
            .mapToLong(RecordedCall::createdAt)
            .summaryStatistics();
    origin = times.getMin();
    latest = times.getMax();
  }

  public static void write(DumpSet set, Writer out) throws IOException {
    Timeline timeline = new Timeline(set);
    // One rank's events at a time, so that a large job needs little memory.
    Iterable<?> events =
        () ->
            set.dumps().stream().<Object>flatMap(dump -> timeline.events(dump).stream()).iterator();
    Map<String, Object> trace = new LinkedHashMap<>();
    trace.put("displayTimeUnit", "ns");
    trace.put("traceEvents", events);
    JsonWriter.write(trace, out);
    out.write('\n');
    out.flush();
  }

  private List<Map<String, Object>> events(Dump dump) {
    int rank = dump.rank();
    String title = "rank " + rank + (dump.origin() == null ? "" : " on " + dump.origin().host());
    List<Map<String, Object>> events = new ArrayList<>();
    events.add(event("M", "process_name", rank, 0, Map.of("name", title)));
    events.add(event("M", "process_sort_index", rank, 0, Map.of("sort_index", rank)));
    List<Long> rowEnds = new ArrayList<>();
    for (RecordedCall call :
        dump.calls().stream().sorted(Comparator.comparingLong(RecordedCall::createdAt)).toList()) {
      int row = 0;
      while (row < rowEnds.size() && rowEnds.get(row) > call.createdAt()) {
        row++;
      }
      if (row == rowEnds.size()) {
        rowEnds.add(Long.MIN_VALUE);
        String name = "rank " + rank + (row == 0 ? "" : ", overlapping calls");
        events.add(event("M", "thread_name", rank, row, Map.of("name", name)));
      }
      // The last row takes the rest of a long queue, as marks without a length.
      long end = row == MOST_ROWS ? call.createdAt() : Math.max(call.createdAt(), end(dump, call));
      rowEnds.set(row, end);
      events.add(slice(rank, row, call, end));
    }
    return events;
  }

  /** An active call lasts until the dump. gloo records no end, so its finished calls are marks. */
  private long end(Dump dump, RecordedCall call) {
    if (call.state().isActive()) {
      return dump.origin() == null ? latest : dump.origin().dumpedAt();
    }
    return call.endedAt();
  }

  private Map<String, Object> slice(int rank, int row, RecordedCall call, long end) {
    String state = call.state().name().toLowerCase(Locale.ROOT);
    Map<String, Object> args = new LinkedHashMap<>();
    args.put("call", TracePhrases.arguments(call.signature()));
    args.put("group", call.group());
    args.put(call.signature().isP2p() ? "p2p_seq_id" : "collective_seq_id", call.sequence());
    args.put("state", state);
    args.put("thread", call.caller().threadName());
    if (call.durationNanos() >= 0) {
      args.put("duration_ms", call.durationNanos() / 1e6);
    }
    String name = call.signature().title() + (call.state().isUnfinished() ? " (unfinished)" : "");
    Map<String, Object> slice = event("X", name, rank, row, args);
    slice.put("cat", TracePhrases.group(call.caller()));
    slice.put("ts", BigDecimal.valueOf(call.createdAt() - origin, 3));
    slice.put("dur", BigDecimal.valueOf(end - call.createdAt(), 3));
    return slice;
  }

  /** Thread ids are global in Perfetto, so each row of each rank gets its own. */
  private static Map<String, Object> event(
      String phase, String name, int rank, int row, Map<String, Object> args) {
    Map<String, Object> event = new LinkedHashMap<>();
    event.put("ph", phase);
    event.put("name", name);
    event.put("pid", rank);
    event.put("tid", row == 0 ? rank : rank + (row << 21));
    event.put("args", args);
    return event;
  }
}
