package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("system")
class ExitInPartitionTest {
  private static final String CHAIN =
      "nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; };";
  private static final String PORT = "29401";

  @TempDir Path traces;

  /** The first that rank 1 hears of rank 0's host again is a reset, as if it had been killed. */
  @Test
  void aRankThatWentOnAloneAndExitedIsNotTakenForKilled() throws IOException, InterruptedException {
    try (TwoHosts hosts = new TwoHosts()) {
      // Newer kernels then retransmit every second, so the reset follows the exit closely.
      hosts.run(1, "echo 1000 >/proc/sys/net/ipv4/tcp_rto_max_ms || true");
      try (Puppets job = new Puppets(2, traces, ExitInPartitionTest::settings, hosts::enter)) {
        assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
        hosts.run(0, CHAIN + " add rule ip cut in iifname cable drop'");
        hosts.run(1, CHAIN + " add rule ip cut in iifname cable tcp flags & rst == 0 drop'");
        assertThat(job.get(0).tell("shrink").answer()).isEqualTo("ok [0]");
        job.get(0).tell("exit").awaitEnd();
        awaitChecksOfRankOne(hosts);
        hosts.run(0, "nft flush ruleset");
        assertThat(job.get(1).tell("shrink").answer()).contains("no majority");
      }
    }
  }

  /** The same, but rank 1 is paused, so it sees the end and the reset at one moment. */
  @Test
  void aRankThatWasPausedMeanwhileDoesNotTakeItForKilled()
      throws IOException, InterruptedException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = new Puppets(2, traces, ExitInPartitionTest::settings, hosts::enter)) {
      assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
      hosts.run(1, "echo 1000 >/proc/sys/net/ipv4/tcp_rto_max_ms || true");
      hosts.run(0, CHAIN + " add rule ip cut in iifname cable drop'");
      hosts.run(1, CHAIN + " add rule ip cut in iifname cable tcp flags & rst == 0 drop'");
      long resent = count(job.get(1), "RetransSegs");
      await("a ping of rank 1 is lost", () -> count(job.get(1), "RetransSegs") > resent);
      job.get(1).stop();
      Thread.sleep(2500);
      long resets = count(job.get(1), "EstabResets");
      assertThat(job.get(0).tell("shrink").answer()).isEqualTo("ok [0]");
      job.get(0).tell("exit").awaitEnd();
      hosts.run(0, "nft flush ruleset");
      await("rank 1's host gets a reset", () -> count(job.get(1), "EstabResets") > resets);
      job.get(1).resume();
      assertThat(job.get(1).tell("shrink").answer()).contains("no majority");
    }
  }

  /** Rank 0 is refused at once. Rank 1 gets a reset too, but no answer when it dials again. */
  @Test
  void aRankThatExitsWhileItIsRedialledIsNotTakenForKilled() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = new Puppets(2, traces, ExitInPartitionTest::settings, hosts::enter)) {
      assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
      long dialled = count(job.get(1), "ActiveOpens");
      hosts.run(
          1,
          CHAIN + " add rule ip cut in iifname cable tcp flags & rst == 0 reject with tcp reset'");
      assertThat(job.get(0).tell("shrink").answer()).isEqualTo("ok [0]");
      job.get(1).tell("shrink");
      await("rank 1 dials again", () -> count(job.get(1), "ActiveOpens") > dialled);
      job.get(0).tell("exit").awaitEnd();
      assertThat(job.get(1).answer()).contains("no majority");
    }
  }

  @Test
  void aRankThatWasStoppedAndThenKilledIsProvenDead() throws IOException, InterruptedException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = new Puppets(2, traces, ExitInPartitionTest::settings, hosts::enter)) {
      assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
      job.get(0).stop();
      Thread.sleep(1000);
      job.get(0).kill();
      assertThat(job.get(1).tell("shrink").answer()).isEqualTo("ok [1]");
    }
  }

  /**
   * The thread that checks the peers ten times a second also greets whoever connects, so a rank
   * that has greeted so many times has made several checks, however long it was held up.
   */
  private static void awaitChecksOfRankOne(TwoHosts hosts) throws InterruptedException {
    for (int greeting = 0; greeting < 5; greeting++) {
      Thread.sleep(110);
      hosts.run(1, "bash -c 'read -n 1 </dev/tcp/" + TwoHosts.address(1) + "/" + PORT + "'");
    }
  }

  /** One of the kernel's TCP counters for the rank's whole host. */
  private static long count(PuppetProcess rank, String name) {
    try (Stream<String> lines = Files.lines(Path.of("/proc/" + rank.pid() + "/net/snmp"))) {
      List<List<String>> table =
          lines
              .filter(line -> line.startsWith("Tcp:"))
              .map(line -> List.of(line.split(" ")))
              .toList();
      return Long.parseLong(table.getLast().get(table.getFirst().indexOf(name)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Map<String, String> settings(int rank) {
    Map<String, String> settings = new HashMap<>(TwoHosts.settings(rank));
    settings.put("WEFT_LIVENESS", "3s");
    settings.put("WEFT_PORTS", PORT);
    return settings;
  }
}
