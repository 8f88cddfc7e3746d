package dev.weft.cli.doctor;

import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.probe.LinkReading;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Everything that the doctor found.
 *
 * @param results of rank 0, or of this process if there is no job
 * @param differences other ranks' results whose status is not rank 0's
 * @param links one reading per pair of ranks
 */
record DoctorReport(
    List<CheckResult> results, List<Difference> differences, List<LinkReading> links) {
  private static final int FORMAT_VERSION = 1;

  /** A result on another rank. */
  record Difference(int rank, String host, CheckResult result) {}

  /** Whether no check failed anywhere. */
  boolean isHealthy() {
    return Stream.concat(results.stream(), differences.stream().map(Difference::result))
        .noneMatch(result -> result.status() == Status.FAILED);
  }

  /** The document that {@code weft doctor --json} prints. */
  Map<String, Object> toJson() {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("version", FORMAT_VERSION);
    json.put("ok", isHealthy());
    json.put("checks", results.stream().map(DoctorReport::toJson).toList());
    json.put("differences", differences.stream().map(DoctorReport::toJson).toList());
    json.put("links", links.stream().map(DoctorReport::toJson).toList());
    return json;
  }

  private static Map<String, Object> toJson(CheckResult result) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("name", result.name());
    json.put("status", result.status().label());
    json.put("summary", result.summary());
    json.put("details", result.details());
    if (result.remedy() != null) {
      json.put("remedy", result.remedy());
    }
    return json;
  }

  private static Map<String, Object> toJson(Difference difference) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("rank", difference.rank());
    json.put("host", difference.host());
    json.putAll(toJson(difference.result()));
    return json;
  }

  private static Map<String, Object> toJson(LinkReading link) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("ranks", List.of(link.rank(), link.peer()));
    json.put("transport", link.transport());
    json.put("status", link.status());
    if (link.isDead()) {
      json.put("problem", link.problem());
    } else {
      json.put("latency_us", link.latencyNanos() / 1e3);
      json.put("bandwidth_gbs", link.bytesPerSecond() / 1e9);
    }
    return json;
  }
}
