package dev.weft.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.Config;
import dev.weft.Weft;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.logging.Logger;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class KnownVariablesTest {
  @Test
  void aRankWarnsOfEachMisspeltNameOnceAndHidesItsValue() {
    List<String> messages = new ArrayList<>();
    Logger log = Logger.getLogger("dev.weft");
    log.setFilter(entry -> !messages.add(entry.getMessage()));
    try {
      Map<String, String> environment =
          Map.of("WEFT_TOEKN", "hush", "WEFT_TIMEOUT", "5m", "WEFT", "hush", "weft_root", "hush");
      Config.Builder config = Config.builder().environment(environment);
      Weft.init(config.set("WEFT_REPRODUCABLE", "1").set("weft.timeout", "5s").build()).close();
    } finally {
      log.setFilter(null);
    }
    assertThat(messages)
        .noneMatch(message -> message.contains("hush"))
        .filteredOn(message -> message.contains("nearest"))
        .map(message -> message.replaceAll(" .* ", " "))
        .containsExactly(
            "WEFT_REPRODUCABLE WEFT_REPRODUCIBLE",
            "WEFT_TOEKN WEFT_TOKEN",
            "weft.timeout WEFT_TIMEOUT");
  }

  @Test
  void theKnownNamesAreThoseThatTheCodeReads() throws IOException {
    Set<String> read = find("\"(WEFT_[A-Z0-9_]+)\"", "src/main/java", "../cli/src/main/java");
    assertThat(KnownVariables.NAMES).containsExactlyInAnyOrderElementsOf(read);
  }

  @Test
  void theVariablesOfTheProjectsScriptsAndTestsAreKnown() throws IOException {
    Set<String> used = find("\\b(WEFT_[A-Z0-9_]+)", "../scripts", "../.ci");
    used.addAll(find("getenv\\(\"(WEFT_\\w+)\"", "src/test/java", "../cli/src/test/java"));
    assertThat(used).contains("WEFT_REQUIRE_NATIVE_TESTS");
    assertThat(KnownVariables.unknown(used)).isEmpty();
  }

  @Test
  void aValueThatTheJvmCouldNotDecodeIsRefusedByName() {
    Variables variables = new Variables(Map.of("WEFT_TRACE_DIR", "hush\ufffd"));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> variables.text("WEFT_TRACE_DIR"))
        .withMessageContainingAll("WEFT_TRACE_DIR", "LC_ALL")
        .withMessageNotContaining("hush");
  }

  private static Set<String> find(String pattern, String... folders) throws IOException {
    Set<String> names = new TreeSet<>();
    for (String folder : folders) {
      try (Stream<Path> files = Files.walk(Path.of(folder))) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          if (!file.endsWith("KnownVariables.java")) {
            Pattern.compile(pattern)
                .matcher(Files.readString(file))
                .results()
                .forEach(match -> names.add(match.group(1)));
          }
        }
      }
    }
    return names;
  }
}
