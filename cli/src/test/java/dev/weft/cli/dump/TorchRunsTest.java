package dev.weft.cli.dump;

import static dev.weft.cli.dump.ScriptedJob.analyze;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static dev.weft.cli.dump.TorchFiles.HUNG;
import static dev.weft.cli.dump.TorchFiles.HUNG_GIST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.recorder.dump.Dump;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** PyTorch's dumps name neither their job nor their rank, so both must be worked out. */
class TorchRunsTest {
  private static final TorchFiles EARLIER = new TorchFiles(4, 90_000, 20, -1);

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "R",
        "trace_nodeH_R.json",
        "nodeH_trace_00R.JSON",
        "trace_R_node1H",
        "trace_R.nodeH.example.com",
        "trace_rankR_pid47R1",
        "local_rank_0_rank_R",
        "trace_10.0.0.H_R",
        "trace_node0HR",
        "trace_48151623R",
        "trace_R (1).json",
        "nodeH/trace_R",
        "logs/nodeH/tmp/trace_R",
        "rank_R/trace.json"
      })
  void theRankIsFoundInAnyUsualName(String name) throws IOException {
    HUNG.write(folder, name);
    assertHungJobAlone();
  }

  @Test
  void hostsWithUnrelatedNamesAndFoldersMakeOneJob() throws IOException {
    HUNG.write(folder, "alder_R", 0);
    HUNG.write(folder, "birch_R.json", 1, 2);
    HUNG.write(folder, "copied/cedar_R", 3);
    assertHungJobAlone();
  }

  @Test
  void linksAreFollowedButNotInCircles(@TempDir Path elsewhere) throws IOException {
    Path job = folder.resolve("job");
    HUNG.write(job, "trace_R", 0, 1);
    HUNG.write(elsewhere, "trace_R", 2, 3);
    HUNG.shifted(500).write(folder, "neighbour/trace_R");
    Files.createSymbolicLink(job.resolve("node1"), elsewhere);
    Files.createSymbolicLink(job.resolve("up"), Path.of(".."));
    Files.createSymbolicLink(job.resolve("self"), Path.of("self"));
    Files.createSymbolicLink(elsewhere.resolve("back"), job);
    folder = Files.createSymbolicLink(folder.resolve("latest"), job);
    assertHungJobAlone();
  }

  @Test
  void copiesAndEarlierDumpsOfTheSameRunAddNothing() throws IOException {
    HUNG.write(folder, "trace_R");
    HUNG.write(folder, "backup/trace_R", 1, 2);
    HUNG.write(folder, "trace_R copy", 3);
    new TorchFiles(4, HUNG.start(), 5, -1).write(folder, "trace_R.json");
    assertHungJobAlone();
  }

  @ParameterizedTest(name = "{0} calls, {1} s earlier, of {2} ranks")
  @CsvSource({"40, 45, 4", "5, 3600, 4", "9, 86400, 4", "9, 60, 8"})
  void aFileOfAnEarlierRunIsNotUsed(int calls, long seconds, int size) throws IOException {
    new TorchFiles(size, HUNG.start() - seconds, calls, 0).write(folder, "trace_R", 1);
    new TorchFiles(4, HUNG.start(), 9, -1).write(folder, "trace_R", 0, 2, 3);
    assertThat(gist(analyze(folder))).startsWith("no_dump [1]");
    assertThat(DumpSet.read(folder, null).notes())
        .anyMatch(note -> note.contains("trace_1 was not used: it is from an earlier run"));
  }

  @Test
  void theHigherRanksOfAnEarlierAndLargerRunAreNotUsed() throws IOException {
    new TorchFiles(8, 0, 9, 2).write(folder, "trace_R");
    HUNG.write(folder, "trace_R");
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);
    assertThat(DumpSet.read(folder, null).worldSize()).isEqualTo(4);
  }

  @ParameterizedTest
  @ValueSource(longs = {-3_600, 3_600})
  void aWrongClockIsNotedAndChangesNothing(long seconds) throws IOException {
    HUNG.write(folder, "trace_R", 0, 1);
    HUNG.shifted(seconds).write(folder, "trace_R", 2, 3);
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);
    assertThat(DumpSet.read(folder, null).notes())
        .singleElement()
        .asString()
        .contains(seconds < 0 ? "ranks 2-3" : "ranks 0-1", "clock", "earlier run");
  }

  @ParameterizedTest
  @CsvSource({
    "trace_R, trace_R.json, trace_@2",
    "old_R, new_R, old_",
    "run1/nodeH/trace_R, run2/nodeH/trace_R, run1/trace_",
    "trace_a1H_R, trace_b2H_R, trace_a1"
  })
  void theNewestRunIsReadAndTheOtherCanBeChosen(String earlier, String later, String id)
      throws IOException {
    EARLIER.write(folder, earlier);
    HUNG.write(folder, later);
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);
    assertThat(DumpSet.read(folder, null).notes().getFirst()).contains("2 jobs", "--job: " + id);
    assertThat(DumpSet.read(folder, id).dumps()).hasSize(4).allMatch(d -> d.calls().size() == 20);
  }

  @Test
  void aHostThatLeftNoDumpsIsNotFilledInFromARunThatHungAlike() throws IOException {
    HUNG.shifted(-600).write(folder, "run1/nodeH/trace_R");
    HUNG.write(folder, "run2/nodeH/trace_R", 2, 3);
    assertThat(DumpSet.read(folder, null).dumps()).map(Dump::rank).containsExactly(2, 3);
  }

  @Test
  void jobsThatRanAtTheSameTimeAreToldApartByName() throws IOException {
    new TorchFiles(4, HUNG.start(), 7, -1).write(folder, "eval_nodeH_R");
    HUNG.write(folder, "train_nodeH_R");
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);
    assertThat(DumpSet.read(folder, "eval_node").dumps()).hasSize(4);
  }

  @Test
  void filesNamedAfterLocalRanksAreRefused() throws IOException {
    for (int rank = 0; rank < 4; rank++) {
      HUNG.write(folder, "nodeH/trace_" + rank % 2, rank);
    }
    assertThatThrownBy(() -> analyze(folder))
        .hasMessageContainingAll("node0/trace_0", "node1/trace_0", "rank in the whole job");
  }

  private void assertHungJobAlone() {
    DumpSet set = DumpSet.read(folder, null);
    assertThat(set.notes()).isEmpty();
    assertThat(set.dumps()).map(Dump::rank).containsExactly(0, 1, 2, 3);
    assertThat(gist(analyze(folder))).isEqualTo(HUNG_GIST);
  }
}
