package dev.weft.cli.page;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.Cli;
import dev.weft.cli.dump.Fixtures;
import dev.weft.cli.dump.ScriptedJob;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportPageTest {
  @TempDir Path folder;

  @Test
  void thePageShowsTheVerdictTheStallTheWaitsAndTheStacks() throws IOException {
    Fixtures.copy("pytorch/missing_rank/pickle", folder);
    String page = page(1);
    assertThat(all(page, "<h1>(.*?)<")).containsExactly("Rank 2 is at fault");
    assertThat(all(page, "class=\"who\"[^>]*>(.*?)<")).containsExactly("Rank 2", "Ranks 0, 1, 3");
    assertThat(all(page, "<td class=\"stall\" title=\"all_reduce #9\"><i class=\"(.*?)\""))
        .containsExactly("running", "running", "not_made fault", "running");
    assertThat(all(page, "class=\"frame\">(.*?) <").getFirst()).isEqualTo("issue");
    assertThat(all(page, "<h3 title=\"(.*?)\"")).containsExactly("rank 2", "ranks 0, 1, 3");
    assertThat(page).doesNotContain("distributed_c10d");
    assertThat(all(page, "(?:href=\"|src=\"|url\\(|@import)(.)")).containsOnly("#");
  }

  @Test
  void aDeadlockIsDrawnAsACycle() throws IOException {
    try (ScriptedJob job = new ScriptedJob(folder, 2)) {
      job.group("a", 0, 1).enter(0);
      job.group("b", 0, 1).enter(1);
      job.dumpAllBut();
    }
    assertThat(all(page(1), "class=\"(arrow.*?)\""))
        .containsExactlyInAnyOrder("arrow", "arrow back");
  }

  @Test
  void manyRanksAndGroupsAreJoinedAndFoldedButNoneIsLeftOut() throws IOException {
    try (ScriptedJob job = new ScriptedJob(folder, 80, 8, 1, _ -> "host")) {
      job.world.steps(1);
      job.world.enter(IntStream.range(1, 40).toArray());
      for (int rank = 1; rank < 40; rank++) {
        job.group("pair" + rank, rank, rank + 40).enter(rank + 40);
      }
      job.dumpAllBut();
    }
    String page = page(1);
    assertThat(all(page, "id=\"(group-\\d+)\"")).hasSize(40).doesNotHaveDuplicates();
    assertThat(all(page, "class=\"(box) ")).hasSizeBetween(2, 12);
    assertThat(page).contains("34 more stalled groups", ">ranks 1-39</th>");
  }

  @Test
  void textFromADumpStaysText() throws IOException {
    String trick = "</title></svg><script>alert(\"1\")</script>&lt;\u202e%s";
    try (ScriptedJob job = new ScriptedJob(folder, 3, 8, 1, _ -> trick)) {
      job.group(trick, 0, 1, 2).enter(0, 1);
      job.dumpAllBut();
    }
    assertThat(page(1))
        .doesNotContain("<script", "alert(\"", "\u202e")
        .contains("&lt;script&gt;alert(&quot;1&quot;)&lt;/script&gt;&amp;lt;\\u202e%s");
  }

  @Test
  void thePageNeverReplacesADumpAndIsNotTakenForOne() throws IOException {
    Path dump = Fixtures.copy("pytorch/healthy/json", folder).resolve("comm_lib_trace_rank_1.json");
    String before = Files.readString(dump);
    Cli result = Cli.run("trace", "analyze", folder.toString(), "--html", dump.toString());
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("would overwrite the input");
    assertThat(dump).hasContent(before);
    assertThat(page(0)).contains("No rank is at fault").isEqualTo(page(0));
  }

  private String page(int status) throws IOException {
    Path file = folder.resolve("report_1.html");
    Cli result = Cli.run("trace", "analyze", folder.toString(), "--html", file.toString());
    assertThat(result.status()).as(result.toString()).isEqualTo(status);
    return Files.readString(file);
  }

  private static List<String> all(String page, String pattern) {
    return Pattern.compile(pattern).matcher(page).results().map(found -> found.group(1)).toList();
  }
}
