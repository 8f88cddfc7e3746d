package dev.weft.internal.failure;

import static dev.weft.internal.failure.Puppets.answers;
import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("system")
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class NamespaceTest {
  @TempDir Path traces;

  /** The first ranks are on one host, and the others on the second. */
  private Puppets job(TwoHosts hosts, int first, int second, String liveness) {
    return new Puppets(
        first + second,
        traces,
        rank -> settings(rank < first ? 0 : 1, liveness),
        rank -> hosts.enter(rank < first ? 0 : 1));
  }

  private static Map<String, String> settings(int host, String liveness) {
    Map<String, String> settings = new HashMap<>(TwoHosts.settings(host));
    settings.put("WEFT_LIVENESS", liveness);
    return settings;
  }

  @Test
  void twoHostsUseSharedMemoryAndTcpAtOnce() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = job(hosts, 2, 2, "1h")) {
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
    assertTheMajorityGoesOn(2, 2, hosts -> hosts.run(1, "ip link set dev cable down"));
  }

  /** Such a firewall makes a connection look as if the peer's process had ended. */
  @ParameterizedTest
  @CsvSource({"2, 2, REJECT", "2, 1, REJECT", "1, 2, RESET", "1, 1, RESET", "1, 1, REJECT"})
  void aFirewallThatAnswersNeverYieldsTwoGroups(int first, int second, Fault answer)
      throws IOException {
    Firewall firewall =
        Firewall.bothWays(1, answer == Fault.RESET ? Firewall.RESET : Firewall.REJECT);
    assertTheMajorityGoesOn(
        first,
        second,
        hosts -> {
          hosts.makeTcpGiveUpEarly();
          firewall.raise(hosts);
        });
  }

  /** The minority sees the majority's processes end, which must not let it go on after them. */
  @Test
  void theMinorityStaysOutAfterTheMajorityHasExited() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = job(hosts, 2, 1, "10s")) {
      cutInCalls(job, () -> Firewall.bothWays(1, Firewall.RESET).raise(hosts));
      assertThat(ask(job.except(2), "shrink")).containsOnly("ok [0, 1]");
      job.except(2).forEach(PuppetProcess::kill);
      assertThat(job.get(2).tell("shrink").answer()).startsWith("PeerLostException [0, 1]");
    }
  }

  /** To the other host this looks just like a firewall that resets, so the majority decides. */
  @ParameterizedTest
  @CsvSource({"2, 'ok [0, 1]'", "1, 'ok [0]'"})
  void theMajoritySurvivesARankKilledOutOfSight(int first, String outcome) throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = withOwnProcessNamespace(hosts, first + 1, rank -> rank == first)) {
      killInCalls(job, first);
      assertThat(ask(job.except(first), "shrink")).containsOnly(outcome);
      assertThat(ask(job.except(first), "sum")).containsOnly("ok " + first);
    }
  }

  @Test
  void theSecondOfTwoRanksCannotProveThatTheFirstDiedOutOfSight() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = withOwnProcessNamespace(hosts, 2, rank -> rank == 1)) {
      killInCalls(job, 0);
      assertThat(job.get(1).tell("shrink").answer())
          .startsWith("PeerLostException [0]")
          .contains("majority");
    }
  }

  @Test
  void aSharedProcessNamespaceProvesADeath() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = job(hosts, 1, 1, "1h")) {
      killInCalls(job, 0);
      assertThat(job.get(1).tell("shrink").answer()).isEqualTo("ok [1]");
    }
  }

  /** Ranks 2 and 3 are no majority, and rank 2, which leads, has only rank 3's word. */
  @Test
  void aWitnessOnTheDeadRanksHostProvesItsDeath() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = withOwnProcessNamespace(hosts, 4, rank -> rank == 2)) {
      killInCalls(job, 0);
      job.get(1).kill();
      assertThat(ask(job.all().subList(2, 4), "shrink")).containsOnly("ok [2, 3]");
    }
  }

  @Test
  void aWitnessThatClosesLeavesItsProofBehind() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = withOwnProcessNamespace(hosts, 3, rank -> rank == 2)) {
      killInCalls(job, 0);
      assertThat(job.get(1).tell("close").answer()).startsWith("ok");
      assertThat(job.get(2).tell("shrink").answer()).isEqualTo("ok [2]");
    }
  }

  /** The chosen ranks are on the second host, each in a process namespace of its own. */
  private Puppets withOwnProcessNamespace(TwoHosts hosts, int size, IntPredicate apart) {
    List<String> unshare = List.of("unshare", "--pid", "--fork", "--kill-child", "--mount-proc");
    return new Puppets(
        size,
        traces,
        rank -> settings(apart.test(rank) ? 1 : 0, "40s"),
        rank ->
            apart.test(rank)
                ? Stream.concat(hosts.enter(1).stream(), unshare.stream()).toList()
                : hosts.enter(0));
  }

  private static void killInCalls(Puppets job, int victim) {
    startCalls(job);
    job.get(victim).kill();
    assertThat(answers(job.except(victim)))
        .allMatch(answer -> answer.startsWith("PeerLostException [" + victim + "]"));
  }

  private static void cutInCalls(Puppets job, Runnable cut) {
    startCalls(job);
    cut.run();
    assertThat(answers(job.all())).allMatch(answer -> answer.startsWith("PeerLostException ["));
  }

  private static void startCalls(Puppets job) {
    assertThat(ask(job.all(), "work 1 20")).containsOnly("ok done");
    job.all().forEach(rank -> rank.tell("work 2 " + Long.MAX_VALUE));
  }

  /**
   * Safety must hold in every try. A stall beyond the liveness limit may rightly cost the larger
   * side its majority too, and then the try is repeated with a longer limit.
   */
  private void assertTheMajorityGoesOn(int first, int second, Consumer<TwoHosts> cut)
      throws IOException {
    List<Integer> majority =
        (first >= second ? IntStream.range(0, first) : IntStream.range(first, first + second))
            .boxed()
            .toList();
    for (String liveness : List.of("2s", "10s", "60s")) {
      try (TwoHosts hosts = new TwoHosts();
          Puppets job = job(hosts, first, second, liveness)) {
        cutInCalls(job, () -> cut.accept(hosts));
        List<String> outcomes = ask(job.all(), "shrink");
        assertThat(outcomes).allMatch(a -> a.equals("ok " + majority) || a.contains("Exception ["));
        if (outcomes.stream().filter(a -> a.startsWith("ok ")).count() == majority.size()
            && ask(majority.stream().map(job::get).toList(), "sum").stream()
                .allMatch(("ok " + majority.size())::equals)) {
          return;
        }
      }
    }
    throw new AssertionError("the ranks " + majority + " never went on");
  }
}
