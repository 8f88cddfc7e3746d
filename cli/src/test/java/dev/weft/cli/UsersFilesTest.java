package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the commands do with the names and the text of users' files. */
class UsersFilesTest {
  private static final String DUMP = "weft_trace_0000000000005eed_rank_";
  private static final String RAW = "[\\x00-\\x09\\x0b-\\x1f\\x7f-\\x9f\u202e\ufffe]";
  private static final String ESCAPED = "\\u001b[31m\\u007f\\u009b\\u202e\\ufffe\\ud800<&";

  @TempDir private Path folder;
  private Path dumps;

  @BeforeEach
  void copyDumps() throws IOException {
    dumps = Files.createDirectory(folder.resolve("dumps"));
    for (int rank = 0; rank < 2; rank++) {
      String name = DUMP + rank + ".json";
      Files.copy(Installation.DUMPS.resolve(name), dumps.resolve(name));
    }
  }

  @Test
  void noInputIsOverwrittenUnderAnyName() throws IOException {
    Path topology = folder.resolve("t.json");
    run("topology", "v5e:2x2", "-o", topology);
    for (Path output : namesOf(topology)) {
      assertKept(topology, "mesh", "--topology", topology, "--shape=4", "-o", output);
      assertKept(topology, "topology", topology, "-o", output);
      assertKept(topology, "topology", "--plugin", topology, "-o", output);
    }
    Path dump = dumps.resolve(DUMP + "1.json");
    for (Path output : namesOf(dump)) {
      assertKept(dump, "trace", "timeline", dumps, "-o", output);
    }
  }

  @Test
  void perfKeepsTheFilesThatItsRanksRead() throws IOException {
    String matrix = Files.writeString(folder.resolve("matrix.json"), "[[null]]").toString();
    Cli result = Cli.fork(Map.of("WEFT_VERBS_MATRIX", matrix), "perf", "barrier", "-J", matrix);
    assertThat(result.err()).contains("would overwrite the input");
    assertThat(Path.of(matrix)).hasContent("[[null]]");
  }

  @Test
  void aTimelineBesideTheDumpsMayBeWrittenAgain() {
    for (int time = 0; time < 2; time++) {
      assertThat(run("trace", "timeline", dumps, "-o", dumps.resolve("trace1.json")).status())
          .isZero();
    }
  }

  @Test
  void extensionsMayBeInCapitals() throws IOException {
    for (var form : Map.of("A.SVG", "<svg", "B.Json", "{").entrySet()) {
      Path file = folder.resolve(form.getKey());
      run("mesh", "--topology=v5e:2x2", "--shape=4", "-o", file);
      assertThat(file).content().startsWith(form.getValue());
    }
    Cli before = run("trace", "analyze", dumps);
    Files.move(dumps.resolve(DUMP + "1.json"), dumps.resolve(DUMP + "1.JSON"));
    assertThat(run("trace", "analyze", dumps)).isEqualTo(before);
    Path source = Files.writeString(folder.resolve("Bad.JAVA"), "class Bad {");
    assertThat(run("run", source).err()).contains("does not compile");
  }

  @Test
  void textFromATopologyStaysText() throws IOException {
    String device = "[{\"id\":0,\"platform\":\"tpu\",\"device_kind\":\"" + ESCAPED + "\"%s}]";
    Path file =
        Files.writeString(
            folder.resolve("t.json"), device.formatted(",\"coords\":[0,0,0],\"core_on_chip\":0"));
    assertThat(run("mesh", "--topology", file, "--shape=1").out()).contains(ESCAPED);
    assertThat(run("mesh", "--topology", file, "--shape=1", "--svg").out())
        .contains(ESCAPED.replace("<&", "&#60;&#38;"));
    assertThat(run("topology", file).out()).containsIgnoringCase(ESCAPED);
    Files.writeString(file, device.formatted(""));
    assertThat(run("mesh", "--topology", file, "--shape=1").err()).contains(ESCAPED);
  }

  @Test
  void textFromADumpStaysText() throws IOException {
    for (int rank = 0; rank < 2; rank++) {
      Path dump = dumps.resolve(DUMP + rank + ".json");
      String field = "(\"(host|job|thread_name|filename)\":\")";
      Files.writeString(
          dump, Files.readString(dump).replaceAll(field, "$1" + ESCAPED.replace("\\", "\\\\")));
    }
    for (Cli result :
        List.of(
            run("trace", "analyze", dumps, "--json"),
            run("trace", "analyze", dumps, "--job=other"),
            run("trace", "timeline", dumps))) {
      assertThat(result.out() + result.err()).contains("[31m").doesNotContainPattern(RAW);
    }
  }

  @Test
  void textFromArgumentsStaysText() {
    for (String line :
        List.of("@", "run -- @", "perf @", "mesh --shape=@", "mesh --@", "trace analyze @")) {
      Cli result = Cli.run(line.replace("@", "a\033[2J\nb").split(" ", -1));
      assertThat(result.err()).as(line).hasLineCount(1).contains("a\\u001b[2J\\u000ab");
    }
  }

  @Test
  void printedCommandsAreQuoted() {
    assertThat(run("trace", "export", dumps, "-o", folder.resolve("my export")).out())
        .endsWith("torchfrtrace '" + folder + "/my export'\n");
    assertThat(run("trace", "export", dumps, "-o", folder.resolve("a\033")).out())
        .endsWith("torchfrtrace $'" + folder + "/a\\033'\n");
  }

  private List<Path> namesOf(Path file) throws IOException {
    String name = file.getFileName().toString();
    return List.of(
        file.resolveSibling(".").resolve(name),
        Files.createSymbolicLink(folder.resolve(name + ".soft"), file),
        Files.createLink(folder.resolve(name + ".hard"), file));
  }

  private static void assertKept(Path input, Object... arguments) throws IOException {
    String before = Files.readString(input);
    Cli result = run(arguments);
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("would overwrite the input");
    assertThat(input).hasContent(before);
  }

  private static Cli run(Object... arguments) {
    return Cli.run(Arrays.stream(arguments).map(Object::toString).toArray(String[]::new));
  }
}
