package dev.weft.cli.status;

import dev.weft.internal.status.Activity.RunningCall;
import dev.weft.internal.status.RankSnapshot;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The document that {@code weft status --json} prints. */
final class StatusJson {
  private static final int FORMAT_VERSION = 1;

  private StatusJson() {}

  static Map<String, Object> of(List<JobStatus> jobs) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("version", FORMAT_VERSION);
    json.put("jobs", jobs.stream().map(StatusJson::job).toList());
    return json;
  }

  private static Map<String, Object> job(JobStatus status) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("job", status.job());
    json.put("world_size", status.lines().size());
    json.put("ok", !status.hasFault());
    json.put("summary", StatusSummary.of(status));
    json.put("culprits", status.culprits());
    json.put("late", status.late());
    json.put("deadlocked", status.deadlocked());
    json.put("ranks", status.lines().stream().map(StatusJson::rank).toList());
    return json;
  }

  private static Map<String, @Nullable Object> rank(RankLine line) {
    RankSnapshot snapshot = line.answer().snapshot();
    RankLine.Rates rates = line.rates();
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("rank", line.rank());
    json.put("host", line.answer().host());
    json.put("address", line.answer().address());
    json.put("pid", snapshot == null ? null : snapshot.pid());
    json.put("state", line.state().label());
    json.put("reason", snapshot == null ? line.answer().reason() : snapshot.activity().failure());
    json.put("in_group", line.inGroup());
    json.put("call", line.call() == null ? null : call(line.call()));
    json.put("seconds", line.nanos() < 0 ? null : seconds(line.nanos()));
    json.put("waits_for", line.waitsFor());
    json.put("location", line.location());
    json.put("calls_per_second", rates == null ? null : rates.calls());
    json.put("bytes_per_second", rates == null ? null : rates.bytes());
    json.put("waiting_share", rates == null ? null : rates.waiting());
    json.put("calls", snapshot == null ? null : snapshot.totals().calls());
    json.put("bytes", snapshot == null ? null : snapshot.totals().bytes());
    return json;
  }

  private static Map<String, @Nullable Object> call(RunningCall call) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("text", call.text());
    json.put("group", call.group());
    json.put("collective_seq_id", call.collective() ? call.sequence() : null);
    return json;
  }

  private static double seconds(long nanos) {
    return Math.round(nanos / 1e6) / 1e3;
  }
}
