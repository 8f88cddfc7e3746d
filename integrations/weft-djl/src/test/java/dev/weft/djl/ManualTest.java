package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the manual's diff to the two programs that it compares. */
class ManualTest {
  private static final Path EXAMPLES =
      Path.of("../../examples/djl/src/main/java/dev/weft/examples/djl");

  @ParameterizedTest
  @ValueSource(strings = {"djl.md", "tutorial.md"})
  void theDiffTurnsOneProgramIntoTheOtherInTenLines(String page) throws IOException {
    List<String> diff =
        Files.readAllLines(Path.of("../../docs", page)).stream()
            .dropWhile(line -> !line.equals("```diff"))
            .skip(1)
            .takeWhile(line -> !line.equals("```"))
            .toList();
    String program = Files.readString(EXAMPLES.resolve("OneProcess.java"));
    for (String hunk : String.join("\n", diff).split("\n@@\n", -1)) {
      assertThat(program).contains(without('+', hunk));
      program = program.replace(without('+', hunk), without('-', hunk));
    }
    assertThat(program).isEqualTo(Files.readString(EXAMPLES.resolve("ManyProcesses.java")));
    assertThat(diff).filteredOn(line -> line.startsWith("+")).hasSizeBetween(1, 10);
  }

  @Test
  void theElasticSnippetIsFromTheExample() throws IOException {
    List<String> snippet =
        Files.readAllLines(Path.of("../../docs/djl.md")).stream()
            .dropWhile(line -> !line.startsWith("try (Elastic"))
            .takeWhile(line -> !line.equals("```"))
            .map(String::strip)
            .toList();
    assertThat(snippet).isNotEmpty();
    assertThat(Files.readAllLines(EXAMPLES.resolve("ElasticTraining.java")))
        .map(String::strip)
        .containsSubsequence(snippet);
  }

  private static String without(char mark, String hunk) {
    return hunk.lines()
        .filter(line -> line.charAt(0) != mark)
        .map(line -> line.substring(1) + "\n")
        .collect(Collectors.joining());
  }
}
