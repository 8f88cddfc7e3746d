package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@EnabledOnOs(value = OS.LINUX, disabledReason = "it needs /dev/full")
class FailedWriteTest {
  private static Installation weft;
  @TempDir private Path folder;

  @BeforeAll
  static void install(@TempDir Path home) throws IOException {
    weft = Installation.in(home);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "--version >&- <&-",
        "run --help >/dev/full",
        "mesh --topology v5e:2x2 --shape 4 --json >/dev/full",
        "topology v5e:2x2 -o /dev/full",
        "trace analyze \"$DUMPS\" >/dev/full",
        "trace timeline \"$DUMPS\" >/dev/full",
        "doctor >/dev/full",
        "perf barrier -n 1 -w 1 -N 0 >/dev/full",
        "run -np 2 --max-failures 1 -- echo result >/dev/full"
      })
  void aFailedWriteIsAMessageAndStatusTwo(String command) throws IOException {
    Cli result = weft.bash(folder, "weft " + command);
    assertThat(result.status()).as(result.err()).isEqualTo(2);
    assertThat(result.err()).containsPattern("No space left|Bad file").doesNotContain("\tat ");
  }

  @ParameterizedTest
  @ValueSource(strings = {"topology v5e:64x64", "run -np 2 -- yes"})
  void aClosedPipeEndsTheCommandQuietly(String command) throws IOException {
    Cli result = weft.bash(folder, "set -o pipefail; weft " + command + " | head -n 1");
    assertThat(result.err()).isEmpty();
    assertThat(result.status()).isEqualTo(141);
  }

  @Test
  void aFailedWriteKeepsTheOldFileAndLeavesNoPart() throws IOException {
    Cli result =
        weft.bash(
            folder,
            """
            echo old >kept.json
            (
              ulimit -f 0
              export JDK_JAVA_OPTIONS=-XX:-UsePerfData
              weft topology v5e:2x2 -o kept.json; echo $?
              weft trace timeline "$DUMPS" -o kept.json; echo $?
              weft perf barrier -n 1 -w 1 --memory private -J kept.json >/dev/null; echo $?
              weft trace export "$DUMPS" -o exported; echo $?
            ) 2>/dev/null | cat
            cat kept.json; find . -type f
            """);
    assertThat(result.out().lines()).containsExactly("2", "2", "2", "2", "old", "./kept.json");
  }

  @Test
  void aJavaProgramsLostOutputIsNoticedWithoutNp() throws IOException {
    Cli result =
        weft.bash(
            folder,
            """
            echo 'class Say { public static void main(String[] a) {
              System.out.println(1); System.err.println(2); System.out.print(3);
              while (a.length > 0) System.out.println(4);
            } }' >Say.java
            weft run Say.java forever >/dev/full; echo $?
            weft run Say.java >&-; echo $?
            weft run Say.java >log 2>&1; echo $?; cat log
            """);
    assertThat(result.out().lines()).containsExactly("2", "2", "0", "1", "2", "3");
    assertThat(result.err()).contains("No space left");
  }

  @Test
  void anOpenDescriptorIsWrittenAndNotReplaced() throws IOException {
    Cli result = weft.bash(folder, "echo first; weft topology cpu:1x1 -o /dev/stdout");
    assertThat(result.out()).startsWith("first\n{").endsWith("}\n");
  }
}
