package dev.weft.cli.analysis;

import static dev.weft.cli.dump.ScriptedJob.TIMEOUT;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.analysis.Stragglers.Straggler;
import dev.weft.cli.dump.DumpSet;
import dev.weft.cli.dump.ScriptedJob;
import dev.weft.cli.dump.ScriptedJob.Pending;
import dev.weft.cli.dump.ScriptedJob.Team;
import dev.weft.internal.recorder.dump.JobMembers;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Weft's own dumps of three ranks, which know their time and what the job has concluded. */
class LiveJobTest {
  /** Ten such steps bring the scripted clock to ten minutes before the dumps. */
  private static final Duration STEP = Duration.ofMinutes(5);

  @TempDir Path folder;
  private ScriptedJob job;
  private Team world;

  @BeforeEach
  void start() {
    job = new ScriptedJob(folder, 3);
    world = job.world;
  }

  @AfterEach
  void stop() {
    job.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWaitNoLongerThanUsualIsAStragglerAndNoFault(boolean bySignal) {
    for (int step = 0; step < 10; step++) {
      List<Pending> punctual = world.enter(0, 1);
      job.pass(STEP);
      world.enter(2).forEach(Pending::complete);
      punctual.forEach(Pending::complete);
    }
    world.enter(0, 1);
    if (bySignal) {
      job.recorder(0).dumpOnSignal();
      job.recorder(1).dumpOnSignal();
      job.recorder(2).dumpOnFailure("rank 0 exited", new RecordedVerdict("gone", "0", List.of(0)));
    } else {
      IntStream.range(0, 3).forEach(job::answerRequest);
    }
    assertThat(report().verdict()).isEqualTo(Verdict.HEALTHY);
    assertThat(report().stragglers()).map(Straggler::rank).containsExactly(2);
  }

  @Test
  void aWaitFarLongerThanUsualIsAFault() {
    world.steps(30);
    world.enter(0, 1);
    IntStream.range(0, 3).forEach(job::answerRequest);
    assertThat(gist(job.report())).isEqualTo("missing [2] 0 #31");
  }

  @Test
  void theSlowStageOfAPipelineIsTheStraggler() {
    IntStream.range(0, 20).forEach(_ -> world.send(0, 1, 8).complete());
    for (int step = 0; step < 10; step++) {
      Pending last = world.recv(2, 1, 8);
      world.recv(1, 0, 8).complete();
      job.pass(STEP);
      world.send(1, 2, 8).complete();
      last.complete();
    }
    world.recv(2, 1, 8);
    world.recv(1, 0, 8).complete();
    IntStream.range(0, 3).forEach(job::answerRequest);
    assertThat(report().verdict()).isEqualTo(Verdict.HEALTHY);
    assertThat(report().stragglers()).map(Straggler::rank).containsExactly(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRankThatSkipsACallOfItsPairIsFoundByItsHabit(boolean hasHabit) {
    Team pair = job.group("1", 1, 2);
    for (int step = 0; step < (hasHabit ? 5 : 0); step++) {
      pair.steps(1);
      world.steps(1);
    }
    pair.enter(1);
    world.enter(0, 2);
    job.dumpAllBut();
    assertThat(report().verdict()).isEqualTo(Verdict.DEADLOCK);
    assertThat(report().culprits()).isEqualTo(hasHabit ? List.of(2) : List.of(1, 2));
    assertThat(report().isTie()).isEqualTo(!hasHabit);
  }

  @Test
  void aRankThatLeftInGoodOrderIsAtFaultOnlyIfItIsNeeded() {
    world.steps(3);
    job.recorder(0).describeMembersWith(() -> new JobMembers(Map.of(), List.of(1)));
    job.dumpAllBut(1);
    assertThat(report().verdict()).isEqualTo(Verdict.HEALTHY);
    world.enter(0, 2).forEach(Pending::fail);
    assertThat(gist(job.dumpAllBut(1).report())).isEqualTo("missing [1] 0 #4");
    assertThat(report().summary()).startsWith("Rank 1 left early");
  }

  @Test
  void oneHostsDumpsGiveTheCulpritOfTheException() {
    List<Pending> waiting = world.enter(0);
    job.pass(TIMEOUT);
    waiting.forEach(Pending::fail);
    Map<String, List<Integer>> hosts = Map.of("here", List.of(0), "there", List.of(1, 2));
    job.recorder(0).describeMembersWith(() -> new JobMembers(hosts, List.of()));
    job.recorder(0).dumpOnFailure("rank 2 is late", new RecordedVerdict("late", "0", List.of(2)));
    assertThat(gist(job.report())).isEqualTo("missing [2] 0 #1");
    assertThat(job.report()).containsEntry("culprit_hosts", Map.of(2, "there"));
    assertThat(report().notes()).anyMatch(note -> note.startsWith("No dump comes from there"));
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "2, 1", "1, 2", "2, 2", "1 2, 1", "1 2, 2", "1, 1 2", "2, 1 2", "1 2, 1 2"})
  void ranksThatLeftAfterTheFailureAreNotItsCause(String left, String late) {
    for (boolean hasDumpOfRank1 : List.of(false, true)) {
      job.close();
      job = new ScriptedJob(folder.resolve("with" + hasDumpOfRank1), 3);
      List<Pending> waiting = ranks(late).contains(1) ? job.world.enter(0) : job.world.enter(0, 1);
      job.pass(TIMEOUT);
      waiting.forEach(Pending::fail);
      job.recorder(0).describeMembersWith(() -> new JobMembers(Map.of(), ranks(left)));
      for (int rank = 0; rank < (hasDumpOfRank1 ? 2 : 1); rank++) {
        job.recorder(rank).dumpOnFailure("late", new RecordedVerdict("late", "0", ranks(late)));
      }
      assertThat(job.report()).containsEntry("culprits", ranks(late));
      assertThat((String) job.report().get("summary")).doesNotContain("left early");
    }
  }

  private static List<Integer> ranks(String list) {
    return Stream.of(list.split(" ", -1)).map(Integer::valueOf).toList();
  }

  private TraceReport report() {
    return Analyzer.analyze(DumpSet.read(folder, null));
  }
}
