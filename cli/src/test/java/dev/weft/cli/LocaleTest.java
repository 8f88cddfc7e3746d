package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Names outside ASCII, through the start script, in locales that are not UTF-8. */
class LocaleTest {
  private static Installation weft;
  @TempDir private Path folder;

  @BeforeAll
  static void install(@TempDir Path home) throws IOException {
    weft = Installation.in(home);
  }

  @ParameterizedTest
  @CsvSource({
    "OTHER=1, -np 1, unset unset",
    "LC_ALL=POSIX, '', POSIX unset",
    "LANG=xx_XX.UTF-8, -np 1, unset xx_XX.UTF-8",
    "LANG=C.UTF-8 LC_TIME=xx_XX, '', unset C.UTF-8"
  })
  void aCommandGetsItsArgumentsAndTheUsersLocale(String locale, String options, String seen)
      throws IOException {
    String rank = "sh -c 'echo $0 $WORD ${LC_ALL-unset} ${LANG-unset}' résultats";
    Cli result = weft.bash(folder, locale + " WORD=ü weft run " + options + " -- " + rank);
    assertThat(result.out()).as(result.err()).isEqualTo("résultats ü " + seen + "\n");
  }

  @Test
  void aJavaRankDoesTooWhereverWeftAndTheProgramAre() throws IOException {
    Cli result =
        weft.bash(
            folder,
            """
            trap 'cd ..; rm -r é ñ' EXIT
            cp -r "$INSTALLED" ñ; mkdir é; cd é
            echo 'class Echo { public static void main(String[] a) throws Exception {
              new java.io.File(a[0]).createNewFile();
              System.out.println(a[0] + " " + System.getenv("WORD") + " " + System.getenv("LC_ALL"));
            } }' >ö.java
            WORD=ü LC_ALL=C ../ñ/bin/weft run -np 1 ö.java 結果 && ls 結果
            WORD=ü LANG=C ../ñ/bin/weft run ö.java à
            weft topology v5e:2x2 -o ç.json && weft mesh --topology ç.json --shape=données=4 | head -n 1
            """);
    assertThat(result.out().lines())
        .as(result.err())
        .containsExactly(
            "結果 ü C", "結果", "à ü null", "mesh(données=4) of 4 x TPU v5 lite, reference layout");
  }

  @Test
  void bytesThatAreNotTextSurviveOrAreRefusedByName() throws IOException {
    Cli result =
        weft.bash(
            folder,
            """
            bad=$'x\\xff'
            WORD=$bad weft run -np 1 -- sh -c '[ "$WORD" = "$(printf "x\\377")" ]'; echo $?
            weft run -np 1 -- touch "$bad"; echo $?
            cp -r "$INSTALLED" "$bad"
            (cd "$bad" && weft topology cpu:1x1 -o out.json); echo $?
            "$bad"/bin/weft --version; echo $?
            rm -r "$bad"
            weft run -- true $'\\xef\\xbf\\xbd'; echo $?
            """);
    assertThat(result.out().lines()).as(result.err()).containsExactly("0", "2", "2", "2", "0");
    assertThat(result.err()).contains("argument 6, x", "the working folder", "move Weft");
    assertThat(folder).isEmptyDirectory();
  }
}
