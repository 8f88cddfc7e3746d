package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Each trial has its own limit for a hang, so a run as a whole needs none. */
@EnabledOnOs(OS.LINUX)
@Timeout(value = 1, unit = TimeUnit.DAYS)
class ChaosTest {
  @TempDir Path folder;

  /** Any 100 seeds in a row have every kind of fault. */
  @Test
  @Tag("system")
  void aShortRunBreaksNoPromise() throws IOException, InterruptedException {
    run(100, 1, 6, ".*");
  }

  @Test
  @Tag("slow")
  void aFullRunBreaksNoPromise() throws IOException, InterruptedException {
    run(
        Integer.getInteger("chaos.faults", 5_000),
        Long.getLong("chaos.seed", 1),
        Integer.getInteger("chaos.jobs", 8),
        System.getProperty("chaos.kinds", ".*"));
  }

  /** In a JVM of its own, where every thread, mapping and descriptor is the run's. */
  private void run(int faults, long seed, int jobsAtOnce, String kinds)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    if (TwoHosts.POSSIBLE) {
      // No packet gets out, not even from a thread that should be on one of the two hosts.
      command.addAll(
          List.of("unshare", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "-"));
    }
    command.addAll(ChildJvm.of(Chaos.class).flags("-Xmx256m").command());
    String possible = TwoHosts.POSSIBLE ? kinds : "(?!DROP|REJECT|RESET|HEALED)(" + kinds + ")";
    command.addAll(List.of("" + faults, "" + seed, "" + jobsAtOnce, possible, "" + folder));
    Process chaos = new ProcessBuilder(command).redirectErrorStream(true).start();
    try (var lines = chaos.inputReader(StandardCharsets.UTF_8)) {
      List<String> failures = new ArrayList<>();
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        System.out.println(line);
        if (line.startsWith("FAILED")) {
          failures.add(line);
        }
      }
      assertThat(chaos.waitFor()).as("%s", String.join("\n", failures)).isZero();
    } finally {
      chaos.destroyForcibly();
    }
    assumeTrue(TwoHosts.POSSIBLE, "partitions were left out: that " + TwoHosts.NEEDS);
  }
}
