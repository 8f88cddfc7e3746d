package dev.weft.internal.failure;

import static dev.weft.internal.failure.Puppets.answers;
import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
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
    return job(hosts, first + second, rank -> rank >= first, _ -> liveness, _ -> false);
  }

  /**
   * Each hidden rank has a process namespace of its own. The liveness limit also sets how long a
   * rank waits for an answer, so it is short only where a test must wait for that to run out.
   */
  private Puppets job(
      TwoHosts hosts,
      int size,
      IntPredicate onSecond,
      IntFunction<String> liveness,
      IntPredicate hidden) {
    return new Puppets(
        size,
        traces,
        rank -> settings(onSecond.test(rank) ? 1 : 0, liveness.apply(rank)),
        rank -> {
          List<String> wrapper = new ArrayList<>(hosts.enter(onSecond.test(rank) ? 1 : 0));
          if (hidden.test(rank)) {
            wrapper.addAll(List.of("unshare", "--pid", "--fork", "--kill-child", "--mount-proc"));
          }
          return wrapper;
        });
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
        Puppets job =
            job(hosts, 3, rank -> rank == 2, rank -> rank == 2 ? "10s" : "1h", _ -> false)) {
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
        Puppets job = withOneOutOfSight(hosts, first + 1, first, "1h")) {
      killInCalls(job, first);
      assertThat(ask(job.except(first), "shrink")).containsOnly(outcome);
      assertThat(ask(job.except(first), "sum")).containsOnly("ok " + first);
    }
  }

  @Test
  void theSecondOfTwoRanksCannotProveThatTheFirstDiedOutOfSight() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = withOneOutOfSight(hosts, 2, 1, "40s")) {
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
        Puppets job = withOneOutOfSight(hosts, 4, 2, "1h")) {
      killInCalls(job, 0);
      job.get(1).kill();
      assertThat(ask(job.all().subList(2, 4), "shrink")).containsOnly("ok [2, 3]");
    }
  }

  @Test
  void aWitnessThatClosesLeavesItsProofBehind() throws IOException {
    try (TwoHosts hosts = new TwoHosts();
        Puppets job = job(hosts, 3, rank -> rank == 2, _ -> "1h", rank -> rank == 0)) {
      startCalls(job);
      // Rank 1 is no witness yet if its call ends on the word of rank 2.
      job.get(2).stop();
      job.get(0).kill();
      assertThat(job.get(1).answer()).startsWith("PeerLostException [0]");
      job.get(2).resume();
      assertThat(job.get(2).answer()).startsWith("PeerLostException [0]");
      assertThat(job.get(1).tell("close").answer()).startsWith("ok");
      assertThat(job.get(2).tell("shrink").answer()).isEqualTo("ok [2]");
    }
  }

  /** One rank is on the second host, and in a process namespace of its own. */
  private Puppets withOneOutOfSight(TwoHosts hosts, int size, int apart, String liveness) {
    return job(hosts, size, rank -> rank == apart, _ -> liveness, rank -> rank == apart);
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
