package dev.weft.cli.analysis;

import static dev.weft.cli.analysis.NcclRecorder.allReduce;
import static dev.weft.cli.analysis.NcclRecorder.collective;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.analysis.NcclRecorder.Options;
import dev.weft.cli.analysis.NcclRecorder.Progress;
import dev.weft.cli.analysis.NcclRecorder.Team;
import dev.weft.cli.analysis.NcclRecorder.Timeouts;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedArguments;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Four ranks of NCCL: two tensor-parallel pairs, which are the stages of two pipelines. */
class NcclEntriesTest {
  private static final String HEALTHY = "healthy [] null #null";
  private static final Team WORLD = new Team("0", "default_pg", List.of(0, 1, 2, 3));
  private static final List<Team> TEAMS =
      List.of(
          WORLD,
          new Team("1", "tensor", List.of(0, 1)),
          new Team("2", "tensor", List.of(2, 3)),
          new Team("3", "pipeline", List.of(0, 2)),
          new Team("4", "pipeline", List.of(1, 3)));

  private final List<NcclRecorder> ranks =
      IntStream.range(0, 4).mapToObj(rank -> new NcclRecorder(rank, TEAMS)).toList();
  private long now;

  @BeforeEach
  void warmUp() {
    for (int rank = 0; rank < 4; rank++) {
      end(call(rank, WORLD, allReduce(8)));
      end(tensor(rank));
      end(message(rank, rank < 2));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyKindOfCallIsHealthy(boolean activeOnly) {
    for (int rank = 0; rank < 4; rank++) {
      List<Long> one = List.of(8L);
      List<Long> all = List.of(32L);
      List<Long> atRoot = rank == 1 ? Collections.nCopies(4, 8L) : List.of(0L);
      for (RecordedArguments call :
          List.of(
              collective("all_reduce_barrier", List.of(1L), List.of(1L)),
              collective("all_reduce_sparse", one, one),
              collective("allreduce_coalesced", List.of(8L, 4L), List.of(8L, 4L)),
              collective("broadcast", one, one),
              collective("reduce", one, one),
              collective("all_gather", one, all),
              collective("_all_gather_base", one, all),
              collective("all_gather_into_tensor_coalesced", one, all),
              collective("reduce_scatter", all, one),
              collective("_reduce_scatter_base", all, one),
              collective("reduce_scatter_tensor_coalesced", all, one),
              collective("gather", one, atRoot),
              collective("scatter", one, atRoot),
              collective("all_to_all", List.of(1L + rank), List.of(4L - rank)))) {
        end(call(rank, WORLD, call));
      }
      end(uneven(rank, "ALLGATHER_coalesced", "_broadcast_oop", 1));
      end(uneven(rank, "REDUCE_SCATTER_coalesced", "_reduce_oop", 1));
      end(uneven(rank, "coalesced", "broadcast", 1));
      end(ring(rank));
    }
    assertThat(verdict(activeOnly)).isEqualTo(HEALTHY);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBatchOfTwoRanksHidesNoLaterFault(boolean activeOnly) {
    for (int rank = 0; rank < 2; rank++) {
      NcclRecorder own = ranks.get(rank);
      end(own.batch(WORLD, "coalesced", List.of(own.message(WORLD, rank == 0, 1 - rank)), ++now));
    }
    IntStream.range(0, 3).forEach(rank -> call(rank, WORLD, allReduce(8)));
    assertThat(verdict(activeOnly)).isEqualTo("missing [3] 0 #2");
  }

  @Test
  void batchesThatTakeNumbersOfCollectivesMisleadNobody() {
    for (int rank = 0; rank < 2; rank++) {
      NcclRecorder own = ranks.get(rank);
      own.batchesTakeNumbers = true;
      end(own.batch(WORLD, "coalesced", List.of(own.message(WORLD, rank == 0, 1 - rank)), ++now));
    }
    IntStream.range(0, 4).forEach(rank -> end(call(rank, WORLD, allReduce(16))));
    IntStream.range(0, 4).forEach(rank -> end(call(rank, WORLD, allReduce(32))));
    assertThat(verdict(false)).isEqualTo(HEALTHY);
    IntStream.range(0, 3).forEach(rank -> call(rank, WORLD, allReduce(8)));
    assertThat(report(false).culprits()).containsExactly(3);
  }

  @Test
  void theSharesOfAScatterAreCompared() {
    for (int rank = 0; rank < 4; rank++) {
      List<Long> atRoot = rank == 0 ? Collections.nCopies(4, 8L) : List.of(0L);
      call(rank, WORLD, collective("scatter", List.of(rank == 2 ? 9L : 8L), atRoot));
    }
    assertThat(verdict(false)).isEqualTo("size_mismatch [2] 0 #2");
  }

  @Test
  void theMembersOfABatchAreCompared() {
    IntStream.range(0, 4)
        .forEach(rank -> uneven(rank, "ALLGATHER_coalesced", "_broadcast_oop", rank == 1 ? 2 : 1));
    assertThat(verdict(false)).isEqualTo("size_mismatch [1] 0 #2");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPeerThatFinishedItsShareOfABatchIsInnocent(boolean activeOnly) {
    ring(0);
    end(ring(1));
    ring(2);
    assertThat(report(activeOnly).culprits()).containsExactly(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailedDeviceIsNamedThoughItsHostWentOn(boolean activeOnly) {
    ranks.get(2).blindSince = ++now;
    IntStream.range(0, 4).forEach(rank -> end(tensor(rank)));
    assertThat(verdict(activeOnly)).as("while nobody waits").isEqualTo(HEALTHY);
    message(2, true);
    message(0, false);
    tensor(3);
    TraceReport report = report(activeOnly);
    assertThat(gist(report.toJson())).isEqualTo("device_stuck [2] 2 #2");
    assertThat(report.toJson().toString())
        .containsOnlyOnce("culprits=")
        .containsOnlyOnce("verdict=")
        .containsPattern("causes=\\[\\{kind=device_stuck, evidence=\\w+, ranks=\\[2]");
    assertThat(report.causes()).map(Cause::evidence).containsExactly(Evidence.NEVER_FINISHED);
    assertThat(report.waits())
        .anyMatch(wait -> wait.ranks().equals(List.of(3)) && wait.awaited().equals(List.of(2)));
    GroupProgress pair = report.groups().stream().filter(g -> g.name().equals("2")).findAny().get();
    assertThat(pair.stalledAt()).isEqualTo(2);
    assertThat(List.of(pair.progress(3, 2), pair.progress(2, 2), pair.progress(2, 3)))
        .containsExactly(CallProgress.FINISHED, CallProgress.RUNNING, CallProgress.NOT_MADE);
  }

  @Test
  void aDeviceThatFailedInAReceiveIsFoundByTheOtherPipeline() {
    ranks.get(2).blindSince = ++now;
    IntStream.range(0, 4).forEach(rank -> end(message(rank, rank < 2)));
    tensor(2);
    tensor(3);
    message(0, false);
    message(1, false);
    assertThat(verdict(true)).isEqualTo("device_stuck [2] 3 #null");
  }

  @Test
  void twoFrozenHostsAreIndependentCauses() {
    message(0, true);
    message(1, true);
    assertThat(report(true).causes()).map(Cause::culprits).containsExactly(List.of(2), List.of(3));
    assertThat(report(true).consequences()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aReceiveThatWasPostedAheadDoesNotExcuseAFrozenHost(boolean activeOnly) {
    for (int rank = 2; rank < 4; rank++) {
      message(rank, false);
      end(tensor(rank));
      message(rank - 2, false);
    }
    tensor(3);
    assertThat(verdict(activeOnly)).isEqualTo("missing [2] 2 #3");
  }

  @Test
  void aRankThatMerelyQueuedLessIsOnlyMentioned() {
    IntStream.range(0, 4).forEach(rank -> call(rank, WORLD, allReduce(8)));
    IntStream.range(1, 4).forEach(rank -> call(rank, WORLD, allReduce(8)));
    assertThat(verdict(false)).isEqualTo("all_stuck [] 0 #2");
    assertThat(report(false).notes()).anyMatch(note -> note.startsWith("Rank 0 queued fewer"));
  }

  @Test
  void aCycleThatMayNotBeRealNamesNobody() {
    message(0, true);
    IntStream.range(0, 4).forEach(rank -> call(rank, WORLD, allReduce(8)));
    TraceReport report = report(true);
    assertThat(report.verdict()).isEqualTo(Verdict.DEADLOCK);
    assertThat(report.culprits()).isEmpty();
  }

  @Test
  void aWrongOrderOfCollectivesIsADeadlock() {
    Team twin = new Team("5", "other", WORLD.ranks());
    List<NcclRecorder> four =
        IntStream.range(0, 4).mapToObj(r -> new NcclRecorder(r, List.of(WORLD, twin))).toList();
    for (NcclRecorder own : four) {
      own.call(own.rank == 1 ? twin : WORLD, allReduce(8), ++now);
      own.call(own.rank == 1 ? WORLD : twin, allReduce(8), ++now);
    }
    assertThat(gist(report(four, Options.WHOLE).toJson())).isEqualTo("deadlock [1] 0 #1");
  }

  @ParameterizedTest
  @EnumSource(Timeouts.class)
  void aRankThatHasDealtWithItsTimeoutChangesNoVerdict(Timeouts handling) {
    for (int rank = 0; rank < 3; rank++) {
      call(rank, WORLD, allReduce(8));
      call(rank, WORLD, allReduce(8));
    }
    call(0, WORLD, allReduce(8));
    ranks.get(0).timeouts = handling;
    assertThat(verdict(false)).isEqualTo("missing [3] 0 #2");
  }

  @Test
  void aJobThatWentOnWhileItWasDumpedNamesNobody() {
    Dump early = ranks.get(3).dump(Options.WHOLE);
    IntStream.range(0, 4).forEach(rank -> end(call(rank, WORLD, allReduce(8))));
    IntStream.range(0, 3).forEach(rank -> call(rank, WORLD, allReduce(8)));
    List<Dump> dumps = new ArrayList<>(ranks.stream().map(own -> own.dump(Options.WHOLE)).toList());
    assertThat(Analyzer.analyze(NcclRecorder.setOf(dumps)).culprits()).containsExactly(3);

    dumps.set(3, early);
    TraceReport report = Analyzer.analyze(NcclRecorder.setOf(dumps));
    assertThat(gist(report.toJson())).isEqualTo(HEALTHY);
    assertThat(report.summary()).contains("nobody is named");
    assertThat(report.notes()).anyMatch(note -> note.contains("went on after the dumps of rank 3"));
  }

  @Test
  void aRootThatFinishedABroadcastDoesNotShowThatTheJobRuns() {
    List<Long> size = List.of(8L);
    end(call(0, WORLD, collective("broadcast", size, size)));
    end(call(0, WORLD, collective("all_reduce", List.of(0L), List.of(0L))));
    call(0, WORLD, allReduce(8));
    assertThat(report(false).culprits()).containsExactly(1, 2, 3);
  }

  @Test
  void aCoalescedCollectiveKeepsItsOwnStateAndItsClosingEntryHasNoVote() {
    RecordedArguments member = collective("allreduce_coalesced", List.of(8L), List.of(8L));
    for (int rank = 0; rank < 3; rank++) {
      NcclRecorder own = ranks.get(rank);
      Progress kernel = own.call(WORLD, member, ++now);
      Progress closing = own.close(WORLD, ++now);
      end(rank == 0 ? kernel : closing);
    }
    assertThat(report(true).culprits()).containsExactly(3);
    assertThat(report(false).culprits()).containsExactly(3);
  }

  @Test
  void aFailedDeviceIsFoundThoughItsPeerWaitsInALaterMessage() {
    ranks.get(2).blindSince = ++now;
    IntStream.range(0, 4).forEach(rank -> end(message(rank, rank < 2)));
    tensor(2);
    tensor(3);
    message(0, true);
    message(1, true);
    assertThat(verdict(true)).isEqualTo("device_stuck [2] 3 #null");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aClockThatIsAheadMakesNoStraggler(boolean onlyItsClockIsAhead) {
    long delay = 20_000_000;
    for (int step = 1; step <= 10; step++) {
      long start = 10L * step * delay;
      for (NcclRecorder own : ranks) {
        long made = own.rank == 2 ? start + delay : start;
        own.call(WORLD, allReduce(8), made).end(1 + (onlyItsClockIsAhead ? made : start + delay));
      }
    }
    assertThat(report(false).stragglers())
        .map(Stragglers.Straggler::rank)
        .isEqualTo(onlyItsClockIsAhead ? List.of() : List.of(2));
  }

  private Progress call(int rank, Team team, RecordedArguments arguments) {
    return ranks.get(rank).call(team, arguments, ++now);
  }

  private Progress tensor(int rank) {
    return call(rank, TEAMS.get(1 + rank / 2), allReduce(8));
  }

  private Progress message(int rank, boolean sends) {
    Team pipeline = TEAMS.get(3 + rank % 2);
    return call(rank, pipeline, ranks.get(rank).message(pipeline, sends, rank ^ 2));
  }

  private Progress ring(int rank) {
    NcclRecorder own = ranks.get(rank);
    List<RecordedArguments> members =
        List.of(
            own.message(WORLD, true, (rank + 1) % 4), own.message(WORLD, false, (rank + 3) % 4));
    return own.batch(WORLD, "coalesced", members, ++now);
  }

  private Progress uneven(int rank, String closingName, String operation, long firstSize) {
    List<RecordedArguments> members =
        LongStream.of(firstSize, 2, 3, 4)
            .mapToObj(size -> collective(operation, List.of(size), List.of(size)))
            .toList();
    return ranks.get(rank).batch(WORLD, closingName, members, ++now);
  }

  private void end(Progress progress) {
    progress.end(++now);
  }

  private String verdict(boolean activeOnly) {
    return gist(report(activeOnly).toJson());
  }

  private TraceReport report(boolean activeOnly) {
    return report(ranks, activeOnly ? Options.ACTIVE : Options.WHOLE);
  }

  private static TraceReport report(List<NcclRecorder> recorders, Options options) {
    return Analyzer.analyze(
        NcclRecorder.setOf(recorders.stream().map(own -> own.dump(options)).toList()));
  }
}
