package dev.weft.internal.recorder;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A job of one rank that ends with its group still open. */
@Tag("system")
class SignalDumpTest {
  @TempDir Path traces;

  @Test
  void onlyASignalLeavesADump() {
    assertThat(run("exit").output()).doesNotContain("weft:");
    assertThat(traces).isEmptyDirectory();

    ChildProcess.Outcome ended = run("signal");
    assertThat(ended.status()).isEqualTo(143);
    assertThat(ended.output()).contains("rank 0 got SIGTERM", "weft trace analyze " + traces);
    assertThat(traces.toFile().list()).hasSize(2);
  }

  private ChildProcess.Outcome run(String end) {
    return ChildJvm.of(Alone.class, end)
        .variables(Map.of("WEFT_TRACE_DIR", traces.toString()))
        .run();
  }

  static final class Alone {
    private Alone() {}

    public static void main(String[] args) throws IOException, InterruptedException {
      Group world = Weft.init();
      world.barrier();
      if (args[0].equals("signal")) {
        new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
        Thread.sleep(Long.MAX_VALUE);
      }
    }
  }
}
