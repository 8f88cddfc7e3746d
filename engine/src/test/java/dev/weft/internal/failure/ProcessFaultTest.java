package dev.weft.internal.failure;

import static dev.weft.internal.failure.Puppets.answers;
import static dev.weft.internal.failure.Puppets.ask;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("system")
@EnabledOnOs(OS.LINUX)
class ProcessFaultTest {
  @TempDir Path traces;

  private static void startHammering(Puppets job) {
    assertThat(ask(job.all(), "hammer")).containsOnly("ok hammering");
  }

  private static void assertAllBlame(List<String> answers, String exception, int culprit) {
    assertThat(answers)
        .allSatisfy(
            answer ->
                assertThat(answer)
                    .startsWith(exception + " [" + culprit + "] ")
                    .contains("rank " + culprit + " "));
  }

  private static void assertSurvivorsGoOn(Puppets job, int lost) {
    List<Integer> survivors =
        IntStream.range(0, job.all().size()).filter(rank -> rank != lost).boxed().toList();
    assertThat(ask(job.except(lost), "shrink")).containsOnly("ok " + survivors);
    assertThat(ask(job.except(lost), "work 1 12")).containsOnly("ok done");
  }

  @ParameterizedTest
  @CsvSource({"shm, 0, true", "shm, 2, false", "tcp, 0, false", "tcp, 1, true"})
  void aKilledRankIsNamedAndTheSurvivorsGoOn(String transport, int victim, boolean midCall) {
    try (Puppets job = new Puppets(3, traces, transport)) {
      if (midCall) {
        startHammering(job);
      }
      job.get(victim).kill();
      List<PuppetProcess> survivors = job.except(victim);
      assertAllBlame(
          midCall ? answers(survivors) : ask(survivors, "sum"), "PeerLostException", victim);
      assertSurvivorsGoOn(job, victim);
    }
  }

  @Test
  void aDeathWhileTheSurvivorsAgreeIsSurvivedToo() {
    try (Puppets job = new Puppets(4, traces, "auto")) {
      job.get(3).kill();
      // Rank 0 leads, and cannot finish without rank 2.
      job.get(0).tell("shrink");
      job.get(1).tell("shrink");
      assertThat(job.get(2).tell("sum").answer()).doesNotStartWith("ok");
      job.get(0).kill();
      job.get(2).tell("shrink");
      List<PuppetProcess> survivors = List.of(job.get(1), job.get(2));
      assertThat(answers(survivors)).containsOnly("ok [1, 2]");
      assertThat(ask(survivors, "sum")).containsOnly("ok 2");
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, 0", "tcp, 2"})
  void anExitWithoutCloseFailsOnlyThoseWhoStillNeedTheRank(String transport, int leaver) {
    try (Puppets job = new Puppets(3, traces, transport)) {
      int sender = 2 - leaver;
      assertThat(ask(job.all(), "sum")).containsOnly("ok 3");
      job.get(1).tell("recv " + sender);
      job.get(leaver).tell("exit").awaitEnd();
      assertThat(job.get(sender).tell("send 1").answer()).isEqualTo("ok sent");
      assertThat(job.get(1).answer()).isEqualTo("ok 100000");
      assertAllBlame(ask(job.except(leaver), "sum"), "PeerLostException", leaver);
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, 1", "tcp, 0"})
  void anExitInTheMiddleOfACallIsNamed(String transport, int leaver) {
    try (Puppets job = new Puppets(2, traces, transport)) {
      startHammering(job);
      job.get(leaver).terminate();
      assertAllBlame(answers(job.except(leaver)), "PeerLostException", leaver);
    }
  }

  /** With two ranks, a stall of the test machine cannot put the blame on anyone else. */
  @ParameterizedTest
  @CsvSource({"shm, 0", "tcp, 1"})
  void aStoppedRankIsNamedAtTheTimeoutAndKnowsItWasPaused(String transport, int victim) {
    Map<String, String> patient = Map.of("WEFT_TRANSPORT", transport);
    Map<String, String> impatient =
        Map.of("WEFT_TRANSPORT", transport, "WEFT_TIMEOUT", "200ms", "WEFT_LIVENESS", "60s");
    try (Puppets job =
        new Puppets(2, traces, rank -> rank == victim ? patient : impatient, rank -> List.of())) {
      job.get(victim).stop();
      assertAllBlame(ask(job.except(victim), "sum"), "WeftTimeoutException", victim);
      job.get(victim).resume();
      // Its first call may still find what the other rank sent.
      job.get(victim).tell("sum").answer();
      assertThat(job.get(victim).tell("sum").answer())
          .startsWith("WeftTimeoutException [" + victim + "]")
          .contains("was itself paused");
    }
  }

  @Test
  void aSilentRankIsEvictedAndFindsOutWhenItWakes() {
    try (Puppets job =
        new Puppets(
            2,
            traces,
            rank -> Map.of("WEFT_LIVENESS", rank == 0 ? "2s" : "1h"),
            rank -> List.of())) {
      job.get(1).stop();
      String answer = job.get(0).tell("sum").answer();
      assertAllBlame(List.of(answer), "PeerLostException", 1);
      assertThat(answer).contains("no sign of life", "WEFT_LIVENESS");
      assertSurvivorsGoOn(job, 1);
      job.get(0).tell("close").answer();
      job.get(1).resume();
      assertThat(job.get(1).tell("shrink").answer()).contains("rank 1", "evicted");
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, 0", "shm, 2", "tcp, 1"})
  void aRankThatWakesChangesNoMemoryOfTheSurvivors(String transport, int victim) {
    try (Puppets job = new Puppets(3, traces, transport)) {
      startHammering(job);
      job.get(victim).stop();
      int aborter = (victim + 1) % 3;
      job.get(aborter).tell("abort");
      assertAllBlame(answers(job.except(victim)), "GroupAbortedException", aborter);
      job.get(victim).resume();
      assertThat(job.get(victim).answer()).doesNotStartWith("ok").contains("Exception [");
      assertThat(ask(job.all(), "marked")).containsOnly("ok true");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void closingAnArenaInACallThrowsAndANewJobCanStart(String transport) {
    try (Puppets job = new Puppets(2, traces, transport)) {
      startHammering(job);
      job.get(1).tell("close-arena");
      // Between two calls the closed buffer is merely a bad argument, which fails nobody else.
      assertThat(job.get(1).answer()).doesNotStartWith("ok").doesNotStartWith("ended");
      job.get(1).tell("rejoin");
      assertThat(job.get(0).answer()).containsPattern("^\\w+Exception \\[");
      job.get(0).tell("rejoin");
      assertThat(answers(job.all())).allMatch(answer -> answer.startsWith("ok"));
      assertThat(ask(job.all(), "sum")).containsOnly("ok 2");
    }
  }
}
