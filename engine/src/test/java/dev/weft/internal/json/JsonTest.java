package dev.weft.internal.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE"})
  void readsTextAsEditorsSaveIt(String charset) {
    for (String mark : List.of("", "\uFEFF")) {
      byte[] bytes = (mark + "{\r\n\"é\": [1, 2.5]}\r\n").getBytes(Charset.forName(charset));
      assertThat(Json.parse(bytes, "f")).isEqualTo(Map.of("é", List.of(1L, 2.5)));
    }
  }

  @Test
  void readsCommentsAndTrailingCommas() {
    assertThat(Json.parse("// lab\n{\"a\": [1, /* two */ 2,],}", "f"))
        .isEqualTo(Map.of("a", List.of(1L, 2L)));
  }

  @Test
  void keepsLargeIntegersExact() {
    assertThat(Json.parse("[9007199254740993, 18446744073709551616, null]", "f"))
        .isEqualTo(Arrays.asList(9007199254740993L, BigInteger.TWO.pow(64), null));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{\"a\": 1, \"a\": 2}|f, line 1, column 10: the key \"a\" appears twice; keep one",
        "[1] [2]|f, line 1, column 5: more text follows the end of the document",
        "{\"a\": [1|f, line 1, column 9: the text ends too early",
        "[1,|f, line 1, column 4: the text ends too early",
        "[\"a|f, line 1, column 4: the text ends too early",
        "' '|f is empty; expected JSON"
      })
  void refusalsNameThePlace(String text, String message) {
    assertThatThrownBy(() -> Json.parse(text, "f")).hasMessage(message);
  }

  @Test
  void refusalsLeaveOutHintsForProgrammers() {
    for (String text : List.of("[NaN]", "[+1]", "[1}", "[".repeat(100))) {
      assertThatThrownBy(() -> Json.parse(text, "f"))
          .hasMessageStartingWith("f, line 1")
          .hasMessageNotContainingAny("`", "Feature");
    }
  }

  @Test
  void namesAMissingFile(@TempDir Path folder) {
    Path file = folder.resolve("absent.json");
    assertThatThrownBy(() -> Json.read(file)).hasMessage(file + " does not exist");
  }

  @Test
  void writesIndentedAscii() {
    Map<String, Object> value =
        new TreeMap<>(Map.of("a", new int[] {1, 2}, "b", Double.NaN, "c", "é\n", "d", List.of()));
    assertThat(Json.pretty(value))
        .isEqualTo("{\n  \"a\": [1, 2],\n  \"b\": null,\n  \"c\": \"\\u00E9\\n\",\n  \"d\": []\n}");
  }
}
