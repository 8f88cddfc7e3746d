package dev.weft.cli.dump;

import static dev.weft.cli.dump.ScriptedJob.analyze;
import static dev.weft.cli.dump.ScriptedJob.gist;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.recorder.dump.Dump;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FolderTest {
  private static final String MISSING = "pytorch/missing_rank/pickle";

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"pickle", "json"})
  void formatVersionOneStaysReadable(String encoding) {
    Path stored = Fixtures.path("format-1/" + encoding);
    assertThat(gist(analyze(stored))).isEqualTo("missing [1] 0 #2");
    Dump dump = DumpSet.read(stored, null).dumps().getFirst();
    assertThat(dump.origin().host()).isEqualTo("node0");
    assertThat(dump.groups().getFirst().sent()).containsEntry(1, 1L);
    assertThat(dump.calls())
        .extracting(call -> call.signature().title() + " " + call.state())
        .containsExactly("reduce COMPLETED", "send 0->1 COMPLETED", "all_reduce FAILED");
    assertThat(dump.calls().getFirst().signature())
        .extracting("reduceOp", "root", "inputTypes")
        .containsExactly("MAX", 1, List.of("BFloat16"));
  }

  @Test
  void aLaterFormatIsRefusedByName() throws IOException {
    Files.writeString(
        folder.resolve("rank_0.json"),
        "{\"version\": \"2.10\", \"pg_config\": {}, \"weft\": {\"format_version\": 2}}");
    assertThatThrownBy(() -> analyze(folder)).hasMessageContainingAll("rank_0.json", "newer Weft");
  }

  @Test
  void unrelatedFilesAreIgnored() throws IOException {
    Fixtures.copy(MISSING, folder);
    for (String name :
        List.of("notes.txt", "checkpoint_7", "9", "step_2.json", "comm_lib_trace_rank_2.tmp")) {
      Files.writeString(folder.resolve(name), "{\"loss\": 1}");
    }
    Files.createDirectory(folder.resolve("comm_lib_trace_rank_8"));
    Files.write(folder.resolve("model_3.pkl"), new byte[100_000]);
    assertThat(gist(analyze(folder))).isEqualTo("missing [2] 0 #9");
    assertThat(analyze(folder)).containsEntry("notes", List.of());
  }

  @ParameterizedTest
  @CsvSource({"0, missing [2] 0 #9", "2, no_dump [2] 0 #9"})
  void aTruncatedFileIsNamedAndTheRestIsUsed(int rank, String expected) throws IOException {
    Path file = truncate(Fixtures.copy(MISSING, folder).resolve("comm_lib_trace_rank_" + rank));
    assertThat(gist(analyze(folder))).isEqualTo(expected);
    assertThat(DumpSet.read(folder, null).notes())
        .singleElement()
        .asString()
        .contains(file.toString(), "truncated");
  }

  @Test
  void wholeNumbersMayHaveAPoint() throws IOException {
    TorchFiles.HUNG.write(folder, "trace_R");
    String text = TorchFiles.HUNG.json(2).replaceAll("(:\\d+)", "$1.0");
    Files.writeString(folder.resolve("trace_2"), text);
    assertThat(gist(analyze(folder))).isEqualTo(TorchFiles.HUNG_GIST);
  }

  @Test
  void theOtherEncodingStandsInForADamagedFile() throws IOException {
    Fixtures.copy("pytorch/missing_rank/json", folder);
    truncate(Fixtures.copy(MISSING, folder).resolve("comm_lib_trace_rank_2"));
    assertThat(gist(analyze(folder))).isEqualTo("missing [2] 0 #9");
  }

  @Test
  void jobsThatShareAFolderAreNeverMixed() throws IOException {
    Fixtures.copy("format-1/json", folder);
    String earlier = DumpSet.read(folder, null).job();
    Path file = folder.resolve("weft_trace_" + earlier + "_rank_1.json");
    for (Path stored : List.of(file, folder.resolve("weft_trace_" + earlier + "_rank_0.json"))) {
      String text = Files.readString(stored);
      Files.writeString(stored, text.replaceAll("(time_dumped_ns\":)\\d+", "$11"));
    }
    try (ScriptedJob job = new ScriptedJob(folder, 2)) {
      job.world.steps(1);
      assertThat(gist(job.dumpAllBut(1).report())).isEqualTo("no_dump [1] null #null");
    }
    assertThat(DumpSet.read(folder, null).notes().getFirst()).contains("2 jobs", earlier);
    assertThat(DumpSet.read(folder, earlier).dumps()).hasSize(2);
    assertThatThrownBy(() -> DumpSet.read(folder, "x")).hasMessageContainingAll("job x", earlier);

    Files.move(file, folder.resolve("weft_trace_0000000000000001_rank_1.json"));
    assertThat(DumpSet.read(folder, null).notes().getLast()).contains("another job");
  }

  private static Path truncate(Path file) throws IOException {
    return Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 700));
  }
}
