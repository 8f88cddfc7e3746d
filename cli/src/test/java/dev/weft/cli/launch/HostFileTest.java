package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostFileTest {
  private static final String CLEAN =
      """
      # Rack 1, in Z\u00fcrich
      a slots=2 max_slots=3

      me@b slots=1  # the small one
      c max-slots=2 username=you port=2222
      d
      d // once more
      """;

  @TempDir private Path folder;

  @Test
  void everySettingIsRead() throws IOException {
    List<HostEntry> hosts = read(CLEAN);
    assertThat(hosts.get(2).port()).isEqualTo(2222);
    assertThat(HostListTest.describe(HostList.deal(hosts, null, host -> false)))
        .isEqualTo("a 0+2, me@b 2+1, you@c 3+2, d 5+2");
    assertThat(HostListTest.describe(HostList.deal(hosts, 11, host -> false)))
        .isEqualTo("a 0+3, me@b 3+1, you@c 4+2, d 6+5");
  }

  @Test
  void aFileAsPeopleSaveItReadsLikeACleanOne() throws IOException {
    List<HostEntry> clean = read(CLEAN);
    for (String text :
        List.of(
            "\uFEFF" + CLEAN.substring(CLEAN.indexOf('\n') + 1),
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r"),
            CLEAN.replace(" ", "\t"),
            CLEAN.replace(" ", "\u00a0"),
            CLEAN.replace("\n", " \n  "),
            CLEAN.replace("=", " = "),
            CLEAN.replace("slots", "SLOTS"),
            CLEAN.replace("a slots=2", "a:2"),
            CLEAN.strip())) {
      assertThat(read(text)).as(text).isEqualTo(clean);
    }
    assertThat(HostFile.read(Files.writeString(file(), CLEAN, ISO_8859_1))).isEqualTo(clean);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          b slots=two           | slots is "two"
          b slots=              | slots is ""
          b slots=-1            | slots is "-1"
          b slots=4 max_slots=2 | max_slots is "2", not a whole number from 4
          b slots=1 slots=2     | slots is given twice
          b:1 slots=2           | slots is given twice
          b slot=2              | "slot=2" is not a setting
          b 4                   | "4" is not a setting
          b port=70000          | port is "70000"
          b username=-v         | "-v" is not a user's name
          b,c                   | "b,c" is not a host
          -v slots=1            | "-v" is not a host
          slots=2               | "slots=2" is not a host
          """)
  void aMalformedLineIsRefusedWithTheRightForm(String line, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("a\n" + line))
        .withMessageContainingAll("hosts, line 2: " + message, "HOST [slots=N]");
  }

  @Test
  void whatIsNoHostFileIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("# nothing\n"))
        .withMessageContaining("names no host");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> HostFile.read(Files.writeString(file(), CLEAN, UTF_16)))
        .withMessageContaining("save it as UTF-8");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> HostFile.read(folder))
        .withMessageContaining("is a folder");
  }

  private List<HostEntry> read(String text) throws IOException {
    return HostFile.read(Files.writeString(file(), text));
  }

  private Path file() {
    return folder.resolve("hosts");
  }
}
