package dev.weft.cli.dump;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.Operation;
import dev.weft.internal.config.Settings;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.recorder.Recorder;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command reads back what the engine's recorder writes. */
class RoundTripTest {
  @TempDir Path folder;

  @Test
  void bothEncodingsHoldEverythingAboutACall() throws IOException {
    Settings settings =
        new Settings(Map.of("WEFT_TRACE_DIR", folder.toString(), "WEFT_TRACE_STACKS", "1"));
    try (Recorder recorder = Recorder.start(settings.recorder(), 0, 1, "node", 0xabc)) {
      GroupLog log = recorder.register("0", "about 0", new int[] {0}, Duration.ofSeconds(30));
      long id = log.issue(Operation.REDUCE, 5, DType.F32, ReduceOp.MAX, 0, -1, 20, 20, 5, false);
      log.started(id, 105);
      log.completed(id, 1_105);
      recorder.dump(folder, false);
    }
    Dump dump = stored();

    RecordedCall call = dump.calls().getFirst();
    assertThat(call.sequence()).isEqualTo(5);
    assertThat(call.signature())
        .extracting("operation", "inputSizes", "outputTypes", "reduceOp", "root")
        .containsExactly("reduce", List.of(List.of(5L)), List.of("Float"), "MAX", 0);
    assertThat(call.startedAt() - call.createdAt()).isEqualTo(100);
    assertThat(call.durationNanos()).isEqualTo(1_000);
    assertThat(call.caller().timeoutMillis()).isEqualTo(30_000);
    assertThat(call.caller().threadName()).isEqualTo(Thread.currentThread().getName());
    assertThat(call.frames().getFirst().name()).startsWith(getClass().getName());
    assertThat(dump.origin()).extracting("job", "host").containsExactly("0000000000000abc", "node");
    assertThat(dump.groups())
        .containsExactly(
            new GroupState("0", "about 0", 0, List.of(0), 5, 5, 5, Map.of(), Map.of()));
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files).hasSize(2);
    }
    Files.delete(folder.resolve("weft_trace_0000000000000abc_rank_0"));
    assertThat(stored()).isEqualTo(dump);
  }

  private Dump stored() {
    return DumpSet.read(folder, null).dumps().getFirst();
  }
}
