package dev.weft.cli.analysis;

import static dev.weft.cli.dump.ScriptedJob.analyze;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.dump.DumpSet;
import dev.weft.cli.dump.Fixtures;
import dev.weft.internal.json.Json;
import dev.weft.internal.recorder.dump.Dump;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** PyTorch's real dumps, and edits of them for what else gloo and NCCL write. */
class PyTorchDumpsTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "healthy",
        "missing_rank",
        "no_dump",
        "dtype_mismatch",
        "op_mismatch_subgroup",
        "size_mismatch_wrapped"
      })
  void findsTheInjectedFault(String scenario) {
    Path set = Fixtures.path("pytorch/" + scenario);
    String expected = gist((Map<?, ?>) Json.read(set.resolve("expected.json")));
    assertThat(gist(analyze(set.resolve("pickle")))).isEqualTo(expected);
    assertThat(gist(analyze(set.resolve("json")))).isEqualTo(expected);
    assertThat(gist(analyze(set))).isEqualTo(expected);
  }

  @Test
  void givesTheStackOfTheCall() {
    assertThat((List<?>) analyze(Fixtures.path("pytorch/missing_rank/pickle")).get("stack"))
        .first()
        .isEqualTo(
            Map.of(
                "name", "issue",
                "filename", "generate.py",
                "line", 89L));
  }

  @ParameterizedTest
  @ValueSource(strings = {"missing_rank", "no_dump", "size_mismatch_wrapped"})
  void aTimeoutThatGlooRetiredLikeASuccessChangesNothing(String scenario) throws IOException {
    String expected = gist(analyze(Fixtures.copy("pytorch/" + scenario + "/json", folder)));
    for (int rank = 0; rank < 4; rank++) {
      edit(rank, entries -> entries.getLast().put("retired", true));
    }
    assertThat(gist(analyze(folder))).isEqualTo(expected);
  }

  @Test
  void anEntryThatIsRetiredAMomentLateIsNoFault() throws IOException {
    Fixtures.copy("pytorch/healthy/json", folder);
    edit(2, entries -> entries.getLast().put("retired", false));
    assertThat(analyze(folder)).containsEntry("verdict", "healthy");
  }

  @ParameterizedTest
  @ValueSource(strings = {"healthy", "missing_rank"})
  void anUnknownStateGetsANoteAndChangesNoVerdict(String scenario) throws IOException {
    String expected = gist(analyze(Fixtures.copy("pytorch/" + scenario + "/json", folder)));
    for (int rank = 0; rank < 4; rank++) {
      edit(rank, entries -> entries.getLast().putAll(Map.of("state", "paused", "retired", false)));
      assertThat(gist(analyze(folder))).isEqualTo(expected);
    }
    assertThat(analyze(folder).get("notes").toString()).contains("ranks 0-3 have an unknown state");
  }

  @Test
  void membersOfASubgroupAreInferred() throws IOException {
    Fixtures.copy("pytorch/op_mismatch_subgroup/json", folder);
    edit(3, List::removeLast);
    assertThat(gist(analyze(folder))).isEqualTo("missing [3] 2 #4");
    Files.move(file(3), file(2), REPLACE_EXISTING);
    Files.writeString(file(3), "");
    assertThat(gist(analyze(folder))).isEqualTo("missing [2] 2 #4");
  }

  @Test
  void aSubgroupsMemberWithoutADumpIsFound() throws IOException {
    Fixtures.copy("pytorch/op_mismatch_subgroup/json", folder);
    Files.move(file(2), file(3), REPLACE_EXISTING);
    assertThat(gist(analyze(folder))).isEqualTo("no_dump [2] 2 #4");
  }

  @Test
  void aMemberWhoseRingHasLostTheSubgroupIsFoundByItsStatus() throws IOException {
    Fixtures.copy("pytorch/op_mismatch_subgroup/json", folder);
    edit(3, entries -> entries.removeIf(entry -> entry.get("pg_id").equals(1L)));
    String enqueued = "\"last_enqueued_collective\":";
    Files.writeString(
        file(3), Files.readString(file(3)).replace(enqueued + "\"4\"", enqueued + "\"3\""));
    assertThat(gist(analyze(folder))).isEqualTo("missing [3] 2 #4");
  }

  @Test
  void aTypeMismatchOfScalarsThatCompletedIsFound() throws IOException {
    Fixtures.copy("pytorch/healthy/json", folder);
    for (int rank = 0; rank < 4; rank++) {
      List<String> types = List.of(rank == 3 ? "Int" : "Float");
      edit(
          rank,
          entries ->
              entries
                  .get(7)
                  .putAll(Map.of("input_sizes", List.of(List.of()), "input_dtypes", types)));
    }
    assertThat(gist(analyze(folder))).isEqualTo("dtype_mismatch [3] 0 #8");
  }

  @Test
  void anNcclKernelThatNeverStartedNamesItsRank() throws IOException {
    Fixtures.copy("pytorch/healthy/json", folder);
    for (int rank = 0; rank < 4; rank++) {
      String state = rank == 1 ? "scheduled" : "started";
      Map<String, Object> facts =
          Map.of("profiling_name", "nccl:broadcast", "retired", false, "state", state);
      edit(rank, entries -> entries.getLast().putAll(facts));
    }
    assertThat(gist(analyze(folder))).isEqualTo("all_stuck [1] 0 #13");
  }

  @Test
  void filesThatWereWrittenRightAfterTheCallNameNobody() throws IOException {
    Fixtures.copy("pytorch/missing_rank/json", folder);
    String hung = gist(analyze(folder));
    assertThat(analyze(folder).get("notes").toString()).doesNotContain("times of the files");

    dateFiles(Duration.ofNanos(1_000));
    assertThat(analyze(folder)).containsEntry("verdict", "healthy");
    assertThat(analyze(folder).get("summary").toString()).contains("nobody is named");

    dateFiles(Duration.ofSeconds(5));
    assertThat(gist(analyze(folder))).isEqualTo(hung);
    assertThat(analyze(folder).get("notes").toString()).contains("had waited at most 5.0 s");

    dateFiles(Duration.ofSeconds(-5));
    assertThat(gist(analyze(folder))).as("with a wrong clock").isEqualTo(hung);
  }

  @Test
  void aPeerThatWentOnToALaterCallShowsThatTheJobRuns() throws IOException {
    Fixtures.copy("pytorch/healthy/json", folder);
    for (int rank = 0; rank < 4; rank++) {
      edit(rank, entries -> entries.get(11).put("profiling_name", "gloo:barrier"));
      edit(rank, entries -> entries.getLast().put("retired", false));
    }
    edit(1, List::removeLast);
    assertThat(gist(analyze(folder))).isEqualTo("missing [1] 0 #13");
    edit(1, List::removeLast);
    assertThat(analyze(folder)).containsEntry("verdict", "healthy");
  }

  private void dateFiles(Duration afterLastCall) throws IOException {
    for (Dump dump : DumpSet.read(folder, null).dumps()) {
      Instant lastCall = Instant.EPOCH.plusNanos(dump.calls().getLast().createdAt());
      Files.setLastModifiedTime(file(dump.rank()), FileTime.from(lastCall.plus(afterLastCall)));
    }
  }

  private Path file(int rank) {
    return folder.resolve("comm_lib_trace_rank_" + rank + ".json");
  }

  @SuppressWarnings("unchecked")
  private void edit(int rank, Consumer<List<Map<String, Object>>> change) throws IOException {
    if (Files.exists(file(rank))) {
      Map<String, Object> dump = (Map<String, Object>) Json.read(file(rank));
      change.accept((List<Map<String, Object>>) dump.get("entries"));
      Files.writeString(file(rank), Json.compact(dump));
    }
  }
}
