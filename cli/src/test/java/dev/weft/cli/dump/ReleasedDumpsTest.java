package dev.weft.cli.dump;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.Cli;
import dev.weft.internal.json.Json;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The dumps of a real job of the first release stay readable. */
class ReleasedDumpsTest {
  private static final Path STORED = Fixtures.path("release-0.1.0");

  @ParameterizedTest
  @ValueSource(strings = {"pickle", "json"})
  void theReportSaysAllThatTheReleaseSaid(String encoding) {
    Cli cli = Cli.run("trace", "analyze", STORED.resolve(encoding).toString(), "--json");
    assertThat(cli.status()).isEqualTo(1);
    Map<?, ?> expected = (Map<?, ?>) Json.read(STORED.resolve("expected.json"));
    // The release printed its own and the JDK's frames above the user's.
    for (String key : List.of("stack", "culprit_stack")) {
      List<?> frames = (List<?>) expected.get(key);
      while (!((Map<?, ?>) frames.getFirst()).get("filename").equals("Sample.java")) {
        frames.removeFirst();
      }
    }
    assertHolds(Json.parse(cli.out(), "stdout"), expected, "report");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pickle", "json"})
  void everyStoredValueSurvivesReadingAndWriting(String encoding, @TempDir Path folder)
      throws IOException {
    DumpSet set = DumpSet.read(STORED.resolve(encoding), null);
    assertThat(set.notes()).isEmpty();
    assertThat(set.dumps()).map(Dump::rank).containsExactly(0, 1, 2);
    for (Dump dump : set.dumps()) {
      DumpFiles.write(dump, folder);
      String name = "weft_trace_" + set.job() + "_rank_" + dump.rank() + ".json";
      assertHolds(Json.read(folder.resolve(name)), Json.read(STORED.resolve("json/" + name)), name);
    }
  }

  /** Like equality, except that later releases may add keys to any object. */
  private static void assertHolds(Object actual, Object stored, String where) {
    if (stored instanceof Map<?, ?> members && actual instanceof Map<?, ?> found) {
      members.forEach(
          (key, value) -> {
            assertThat(found.containsKey(key)).as("%s has %s", where, key).isTrue();
            assertHolds(found.get(key), value, where + "." + key);
          });
    } else if (stored instanceof List<?> items && actual instanceof List<?> found) {
      assertThat(found).as(where).hasSameSizeAs(items);
      for (int i = 0; i < items.size(); i++) {
        assertHolds(found.get(i), items.get(i), where + "[" + i + "]");
      }
    } else {
      assertThat(actual).as(where).isEqualTo(stored);
    }
  }
}
