package dev.weft.internal.config;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.internal.rendezvous.MlxHostfile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class DeviceMatrixTest {
  private static final String MATRIX =
      """
      [[null, "en2", ["en3", "en4"]],
       ["en6", null, "en7"],
       [["en2", "en5"], "en3", null]]
      """;
  private static final String HOSTS =
      """
      [{"ssh": "a", "ips": ["192.0.2.10"], "rdma": [null, "en2", ["en3", "en4"]]},
       {"rdma": ["en6", null, "en7"], "ssh": "b", "ips": []},
       {"ssh": "c", "rdma": [["en2", "en5"], "en3", []]}]
      """;

  @TempDir Path folder;

  @Test
  void readsEveryShapeAsPeopleSaveIt() throws IOException {
    String hostfile = "{\"envs\": [\"A=1\"], \"hosts\": " + HOSTS + ", \"backend\": \"jaccl\"}";
    String commented = "// lab\n" + MATRIX.replace("null]]", "null],]");
    for (String text : List.of(MATRIX, HOSTS, hostfile, commented)) {
      String windows = "\uFEFF" + text.replace("\n", "\r\n");
      for (byte[] bytes :
          List.of(text.getBytes(UTF_8), windows.getBytes(UTF_8), windows.getBytes(UTF_16LE))) {
        DeviceMatrix matrix = DeviceMatrix.read(Files.write(folder.resolve("m.json"), bytes));
        assertThat(matrix.size()).isEqualTo(3);
        assertThat(matrix.devices(0, 1)).containsExactly("en2");
        assertThat(matrix.devices(2, 0)).containsExactly("en2", "en5");
        assertThat(matrix.devices(2, 2)).isEmpty();
      }
    }
  }

  @Test
  void errorsShowTheFilesTextAsEscapes() throws IOException {
    Path file = Files.writeString(folder.resolve("m.json"), "[[\"a\\u202e\"]]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DeviceMatrix.read(file))
        .withMessageContaining("a\\u202e");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> MlxHostfile.read(file.toString()))
        .withMessageContaining("a\\u202e");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          [[null, "a"], ["b"]]                        | not square: there are 2 rows but row 1
          [[null, "a", "c"], ["b", null]]             | cell [0][2] is one too many
          [[null, "a"], [null, null]]                 | cell [0][1] names [a] but cell [1][0] names no
          [[null, ["a", "c"]], ["b", null]]           | asymmetric: cell [0][1]
          [[null, "a"], ["b", "c"]]                   | cell [1][1] names [c]
          [[null, ["a","b","c","d","e"]], [[], null]] | cell [0][1] names 5 devices
          [[null, null], [null, null]]                | cell [0][1] is empty
          [[null, 7], ["b", null]]                    | cell [0][1] holds 7
          [[null, "a"], [" ", null]]                  | cell [1][0] holds an empty name
          [{"ssh": "a"}]                              | host 0 has no "rdma" list
          ["a"]                                       | row 0 is a
          {"backend": "jaccl"}                        | a hostfile with a list of "hosts"
          []                                          | no rows
          ''                                          | must be a list of rows
          [[null, "a"], ["b", null]                   | line 1, column 26: the text ends too early
          [[null]] [[null]]                           | more text follows
          """)
  void namesTheFault(String text, String words) throws IOException {
    Path file = Files.writeString(folder.resolve("wrong.json"), text);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DeviceMatrix.read(file))
        .withMessageContainingAll("wrong.json", words);
  }

  @Test
  void namesAFileThatCannotBeRead() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DeviceMatrix.read(folder.resolve("absent.json")))
        .withMessageContaining("absent.json does not exist");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DeviceMatrix.read(folder))
        .withMessageContaining("cannot be read");
  }
}
