package dev.weft.cuda;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testing.LocalRanks;
import java.nio.file.Path;
import java.time.Duration;

/** Jobs for the scenarios of the NCCL back end. */
final class NcclRanks {
  static final Path TRACES = Path.of(System.getenv().getOrDefault("WEFT_TRACE_DIR", ""));

  private NcclRanks() {}

  /** Ranks that may stage a call. The long liveness keeps a stalled machine from failing one. */
  static LocalRanks auto(int size) {
    assumeTrue(CudaDevice.count() >= size, "it needs " + size + " GPUs");
    String library = System.getenv().getOrDefault("WEFT_NCCL_LIBRARY", "");
    return LocalRanks.of(size)
        .with(
            config ->
                config
                    .traceDir(TRACES)
                    .liveness(Duration.ofHours(1))
                    .set("WEFT_NCCL_LIBRARY", library));
  }

  /** Ranks that fail a call on device memory unless NCCL runs it. */
  static LocalRanks required(int size) {
    return auto(size).with(config -> config.set("WEFT_NCCL", "1"));
  }

  /** Makes each rank a host of its own. */
  static LocalRanks apart(LocalRanks ranks) {
    return ranks.withEach((config, rank) -> config.set("WEFT_HOST_ID", "host" + rank));
  }
}
