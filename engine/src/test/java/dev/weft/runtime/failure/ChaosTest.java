package dev.weft.runtime.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ChaosTest {
  @Test
  @Tag("system")
  void aShortRunBreaksNoPromise() {
    Commands.Result result = Commands.run(command(40, 1, 3), Map.of());
    assertThat(result.status()).as(result.output()).isZero();
    assertThat(result.output()).contains("no hang, wrong result, second group or leak in 40");
  }

  @Test
  @Tag("slow")
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void aFullRunBreaksNoPromise() throws IOException, InterruptedException {
    List<String> command =
        command(
            Integer.getInteger("chaos.faults", 1_000),
            Long.getLong("chaos.seed", 1),
            Integer.getInteger("chaos.jobs", 2));
    Process chaos = new ProcessBuilder(command).redirectErrorStream(true).start();
    try {
      chaos.inputReader(StandardCharsets.UTF_8).lines().forEach(System.out::println);
      assertThat(chaos.waitFor()).isZero();
    } finally {
      chaos.destroyForcibly();
    }
  }

  /** In a JVM of its own, where every thread, mapping and descriptor is the run's. */
  private static List<String> command(int faults, long seed, int jobsAtOnce) {
    List<String> command = new ArrayList<>(PuppetProcess.java(Chaos.class));
    command.addAll(List.of("" + faults, "" + seed, "" + jobsAtOnce));
    return command;
  }
}
