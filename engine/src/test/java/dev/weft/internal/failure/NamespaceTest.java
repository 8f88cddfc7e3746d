package dev.weft.internal.failure;

import static dev.weft.internal.failure.Puppets.answers;
import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Tag("system")
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class NamespaceTest {
  @TempDir Path traces;

  private Puppets twoRanksEach(TwoHosts hosts, String liveness) {
    return new Puppets(
        4,
        traces,
        rank -> {
          Map<String, String> settings = new HashMap<>(TwoHosts.settings(rank / 2));
          settings.put("WEFT_LIVENESS", liveness);
          return settings;
        },
        rank -> hosts.enter(rank / 2));
  }

  @Test
  void twoHostsUseSharedMemoryAndTcpAtOnce() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = twoRanksEach(hosts, "1h")) {
      assertThat(ask(job.all(), "transports"))
          .containsExactly(
              "ok [self, shm, tcp, tcp]",
              "ok [shm, self, tcp, tcp]",
              "ok [tcp, tcp, self, shm]",
              "ok [tcp, tcp, shm, self]");
      assertThat(ask(job.all(), "work 1 60")).containsOnly("ok done");
      job.get(3).kill();
      assertThat(ask(job.except(3), "sum")).allMatch(a -> a.startsWith("PeerLostException [3]"));
    }
  }

  @Test
  void aPulledCableNeverYieldsTwoGroups() throws IOException {
    assertOneSideGoesOn(hosts -> hosts.run(1, "ip link set dev cable down"));
  }

  /** Such a firewall makes a new connection look as if the peer's process had ended. */
  @Test
  void aRejectingFirewallNeverYieldsTwoGroups() throws IOException {
    String rules =
        "nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; };"
            + " add rule ip cut in iifname cable meta l4proto tcp reject'";
    assumeTrue(
        Commands.run(List.of("unshare", "--net", "sh", "-c", rules), Map.of()).status() == 0,
        "needs nftables with its reject rule, and the right to make network namespaces");
    assertOneSideGoesOn(
        hosts -> {
          hosts.run(0, rules);
          hosts.run(1, rules);
        });
  }

  /**
   * Safety must hold in every try. A stall beyond the liveness limit may rightly cost the first
   * host its majority too, and then the try is repeated with a longer limit.
   */
  private void assertOneSideGoesOn(Consumer<TwoHosts> cut) throws IOException {
    for (String liveness : List.of("2s", "10s", "60s")) {
      try (TwoHosts hosts = new TwoHosts();
          Puppets job = twoRanksEach(hosts, liveness)) {
        ask(job.all(), "sum");
        job.all().forEach(rank -> rank.tell("work 1 " + Long.MAX_VALUE));
        cut.accept(hosts);
        assertThat(answers(job.all())).allMatch(answer -> answer.startsWith("PeerLostException ["));
        List<String> outcomes = ask(job.all(), "shrink");
        assertThat(outcomes.subList(2, 4)).allMatch(answer -> answer.contains("Exception ["));
        assertThat(outcomes).allMatch(a -> a.equals("ok [0, 1]") || a.contains("Exception ["));
        if (outcomes.subList(0, 2).equals(List.of("ok [0, 1]", "ok [0, 1]"))
            && ask(job.all().subList(0, 2), "sum").equals(List.of("ok 2", "ok 2"))) {
          return;
        }
      }
    }
    throw new AssertionError("the half with rank 0 never went on");
  }
}
