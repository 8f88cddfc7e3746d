package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Each trial has its own limit for a hang, so a run as a whole needs none. */
@EnabledOnOs(OS.LINUX)
@Timeout(value = 1, unit = TimeUnit.DAYS)
class ChaosTest {
  @Test
  @Tag("system")
  void aShortRunBreaksNoPromise() throws IOException, InterruptedException {
    run(40, 1, 3);
  }

  @Test
  @Tag("slow")
  void aFullRunBreaksNoPromise() throws IOException, InterruptedException {
    run(
        Integer.getInteger("chaos.faults", 1_000),
        Long.getLong("chaos.seed", 1),
        Integer.getInteger("chaos.jobs", 2));
  }

  /** In a JVM of its own, where every thread, mapping and descriptor is the run's. */
  private static void run(int faults, long seed, int jobsAtOnce)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(PuppetProcess.java(Chaos.class));
    command.addAll(List.of("" + faults, "" + seed, "" + jobsAtOnce));
    Process chaos = new ProcessBuilder(command).redirectErrorStream(true).start();
    try (var lines = chaos.inputReader(StandardCharsets.UTF_8)) {
      List<String> output = new ArrayList<>();
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        System.out.println(line);
        output.add(line);
      }
      assertThat(chaos.waitFor()).as(String.join("\n", output)).isZero();
    } finally {
      chaos.destroyForcibly();
    }
  }
}
