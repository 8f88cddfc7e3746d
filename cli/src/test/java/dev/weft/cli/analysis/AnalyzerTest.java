package dev.weft.cli.analysis;

import static dev.weft.cli.dump.ScriptedJob.TIMEOUT;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.cli.dump.ScriptedJob;
import dev.weft.cli.dump.ScriptedJob.Pending;
import dev.weft.cli.dump.ScriptedJob.Team;
import dev.weft.internal.call.Operation;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Four ranks with rings of 16 entries, which have wrapped before each test begins. */
class AnalyzerTest {
  private static final String HEALTHY = "healthy [] null #null";

  @TempDir Path folder;
  private ScriptedJob job;
  private Team world;

  @BeforeEach
  void start() {
    job = new ScriptedJob(folder, 4, 16, 1, rank -> "host");
    world = job.world;
    world.steps(20);
  }

  @AfterEach
  void stop() {
    job.close();
  }

  @ParameterizedTest
  @CsvSource({
    "0, I32, SUM, 64, dtype_mismatch",
    "3, F64, SUM, 64, dtype_mismatch",
    "0, F32, MAX, 64, op_mismatch",
    "2, F32, SUM, 68, size_mismatch"
  })
  void theMajorityDecides(int odd, DType type, ReduceOp op, long bytes, String verdict) {
    world.allReduce(odd, type, op, bytes);
    world.enter((odd + 1) % 4, (odd + 2) % 4, (odd + 3) % 4);
    assertThat(job.verdict()).isEqualTo(verdict + " [" + odd + "] 0 #21");
    assertThat(job.report()).containsEntry("tie", false);
  }

  @Test
  void admitsATie() {
    for (int rank = 0; rank < 4; rank++) {
      world.bytes(rank, Operation.BROADCAST, rank / 2, 8, 8);
    }
    assertThat(job.verdict()).isEqualTo("op_mismatch [0, 1, 2, 3] 0 #21");
    assertThat(job.report()).containsEntry("tie", true);
  }

  @Test
  void shapesMayLegallyDiffer() {
    for (int rank = 0; rank < 4; rank++) {
      world.bytes(rank, Operation.GATHER, 1, 8, rank == 1 ? 32 : 0).complete();
      world.bytes(rank, Operation.SCATTER, 2, rank == 2 ? 32 : 0, 8).complete();
      world.bytes(rank, Operation.REDUCE, 3, 8, rank == 3 ? 8 : 0).complete();
      world.bytes(rank, Operation.ALL_GATHER_UNEVEN, -1, rank, 6).complete();
      world.bytes(rank, Operation.REDUCE_SCATTER_UNEVEN, -1, 6, rank).complete();
      world.bytes(rank, Operation.ALL_TO_ALL_UNEVEN, -1, rank, 3 - rank).complete();
    }
    assertThat(job.verdict()).isEqualTo(HEALTHY);
  }

  @Test
  void anUnevenExchangeMustBalance() {
    for (int rank = 0; rank < 4; rank++) {
      world.bytes(rank, Operation.ALL_TO_ALL_UNEVEN, -1, rank == 2 ? 9 : 8, 8);
    }
    assertThat(job.verdict()).isEqualTo("size_mismatch [2] 0 #21");
  }

  @Test
  void ringsThatWrapAtDifferentRatesInventNothingAndHideNothing() {
    job.group("1", 0, 1).steps(40);
    assertThat(job.verdict()).isEqualTo(HEALTHY);
    world.enter(0, 2, 3);
    assertThat(job.verdict()).isEqualTo("missing [1] 0 #21");
  }

  @Test
  void activeEntriesSuffice() {
    world.enter(0, 1, 3);
    for (int rank = 0; rank < 4; rank++) {
      job.recorder(rank).dump(folder, true);
    }
    assertThat(gist(job.report())).isEqualTo("missing [2] 0 #21");
  }

  @Test
  void aRankThatIsHeldUpElsewhereIsNotToBlame() {
    world.enter(0, 1);
    job.group("1", 2, 3).enter(2);
    assertThat(job.verdict()).isEqualTo("missing [3] 1 #1");
    assertThat((List<?>) job.report().get("other_findings")).hasSize(1);
  }

  @Test
  void aDeadlockAcrossGroupsIsOneFinding() {
    world.enter(0, 1, 3);
    job.group("1", 0, 1, 2, 3).enter(2);
    assertThat(job.verdict()).isEqualTo("deadlock [2] 0 #21");
  }

  @Test
  void aDeadlockOfEqualsIsATieThatSparesBystanders() {
    world.enter(3);
    job.group("a", 0, 1).enter(0);
    job.pass(Duration.ofSeconds(10));
    job.group("b", 1, 2).enter(1);
    job.group("c", 2, 0).enter(2);
    assertThat(job.verdict()).isEqualTo("deadlock [0, 1, 2] a #1");
    assertThat(job.report()).containsEntry("tie", true);
  }

  @Test
  void allRanksInTheSameCallAreStuck() {
    world.enter(0, 1, 2, 3);
    assertThat(job.verdict()).isEqualTo("all_stuck [] 0 #21");
  }

  @Test
  void aSkippedBroadcastIsTheCallThatCounts() {
    for (int rank = 0; rank < 3; rank++) {
      world.bytes(rank, Operation.BROADCAST, 0, 8, 8).complete();
    }
    assertThat(job.verdict()).isEqualTo("missing [3] 0 #21");
    world.enter(0, 1, 2);
    assertThat(job.verdict()).isEqualTo("missing [3] 0 #21");
  }

  @Test
  void aRankThatComesAfterTheTimeoutIsStillMissing() {
    List<Pending> punctual = world.enter(0, 2, 3);
    job.pass(TIMEOUT);
    punctual.forEach(Pending::fail);
    job.pass(Duration.ofSeconds(1));
    world.enter(1).forEach(Pending::fail);
    assertThat(job.verdict()).isEqualTo("missing [1] 0 #21");
  }

  @ParameterizedTest
  @CsvSource({"1, no_dump [3] 0 #21", "60, missing [2] 0 #21"})
  void theTimeToFailureTellsADeathFromALostFile(int seconds, String expected) {
    List<Pending> punctual = world.enter(0, 1);
    job.pass(Duration.ofSeconds(seconds));
    punctual.forEach(Pending::fail);
    assertThat(gist(job.dumpAllBut(3).report())).isEqualTo(expected);
  }

  @Test
  void aMissingDumpIsNeverHealthy() {
    assertThat(gist(job.dumpAllBut(3).report())).isEqualTo("no_dump [3] null #null");
  }

  @Test
  void aFailureThatTheJobOvercameDoesNotHideTheNext() {
    world.enter(0, 1, 2).forEach(Pending::fail);
    job.pass(Duration.ofSeconds(1));
    Team survivors = job.group("1", 0, 1, 2);
    survivors.steps(2);
    assertThat(gist(job.dumpAllBut(3).report())).isEqualTo("no_dump [3] 0 #21");
    survivors.enter(0, 2);
    assertThat(gist(job.dumpAllBut(3).report())).isEqualTo("missing [1] 1 #3");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDumpFromBeforeTheCallProvesNoAbsence(boolean callFails) {
    job.answerRequest(1);
    job.pass(Duration.ofHours(2));
    List<Pending> later = world.enter(0, 2, 3);
    if (callFails) {
      later.forEach(Pending::fail);
    }
    assertThat(gist(job.dumpAllBut(1).report()))
        .isEqualTo(callFails ? "no_dump [1] 0 #21" : HEALTHY);
  }

  @Test
  void messagesArePairedPerPeerBeyondTheRing() {
    Team reversed = job.group("1", 3, 2, 1);
    for (int i = 0; i < 30; i++) {
      reversed.send(3, 1, 8).complete();
      reversed.recv(2, 0, 8).complete();
      reversed.send(1, 1, i).complete();
      reversed.recv(2, 2, i).complete();
    }
    assertThat(job.verdict()).isEqualTo(HEALTHY);
    reversed.recv(2, 0, 8);
    assertThat(job.verdict()).isEqualTo("unmatched_send_recv [3] 1 #null");
    assertThat(job.report()).containsEntry("p2p_seq_id", 61L);
  }

  @Test
  void aSendThatNobodyReceivedIsUnmatched() {
    world.send(0, 2, 8).complete();
    assertThat(job.verdict()).isEqualTo("unmatched_send_recv [2] 0 #null");
  }

  @Test
  void twoRanksThatBothReceiveFirstAreATie() {
    world.recv(0, 1, 8);
    world.recv(1, 0, 8);
    assertThat(job.verdict()).isEqualTo("unmatched_send_recv [0, 1] 0 #null");
    assertThat(job.report()).containsEntry("tie", true);
  }

  @Test
  void aMessageMustFitItsReceive() {
    world.send(0, 1, 8).complete();
    world.recv(1, 0, 16).fail();
    assertThat(job.verdict()).isEqualTo("size_mismatch [0, 1] 0 #null");
  }

  @Test
  void aRingExchangeLeadsToTheRankThatLeftIt() {
    for (int rank : new int[] {0, 1, 3}) {
      world.call(rank, Operation.SEND_RECV, null, null, (rank + 1) % 4, (rank + 3) % 4, 8, 8);
    }
    assertThat(job.verdict()).isEqualTo("unmatched_send_recv [2] 0 #null");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void namesTheHabituallyLateAndTheirCost(boolean clocksDiffer, @TempDir Path other) {
    try (ScriptedJob slow = new ScriptedJob(other, 3, 99, 2, r -> clocksDiffer ? "h" + r : "h")) {
      for (int step = 0; step < 10; step++) {
        // Rank 0 is late once only, though by far more.
        lateStep(slow, step == 0 ? 0 : 2, step == 0 ? 90_000 : 5_000, clocksDiffer);
      }
      List<?> stragglers = (List<?>) slow.dumpAllBut().report().get("stragglers");
      assertThat(stragglers).hasSize(1);
      Map<?, ?> late = (Map<?, ?>) stragglers.getFirst();
      assertThat(List.of(late.get("rank"), late.get("late_calls"))).isEqualTo(List.of(2, 9));
      assertThat((Double) late.get("cost_ms")).isBetween(44_000.0, 46_000.0);
    }
  }

  /** Where clocks differ, that of rank 1 is ten minutes ahead. */
  private static void lateStep(ScriptedJob job, int late, long millis, boolean clocksDiffer) {
    for (int rank = 0; rank < 3; rank++) {
      Duration skew = Duration.ofMinutes(clocksDiffer && rank == 1 ? 10 : 0);
      Duration wait = Duration.ofMillis(rank == late ? 0 : millis);
      job.pass(skew.minus(wait));
      Pending call = job.world.enter(rank).getFirst();
      job.pass(wait);
      call.complete();
      job.pass(skew.negated());
    }
    job.pass(Duration.ofSeconds(100));
  }
}
