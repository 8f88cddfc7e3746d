package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.weft.cli.launch.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the commands that start ranks make of their own environment. */
class EnvironmentTest {
  @ParameterizedTest
  @ValueSource(strings = {"run -np 2 -- echo started", "perf barrier -np 2", "doctor -np 2"})
  void noSeparateJobStartsWhereALargerOneIsMeant(String command) {
    Map<String, String> larger = Map.of("WEFT_COORDINATOR", "127.0.0.1:1", "WEFT_WORLD_SIZE", "4");
    Cli result = Cli.fork(larger, command.split(" ", -1));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).contains("WEFT_WORLD_SIZE=4", "leave -np out");
  }

  @Test
  void aBlankTokenIsReplacedByOneThatNoCommandLineShows() {
    String script =
        """
        echo "$WEFT_TOKEN"
        cat /proc/$$/cmdline /proc/$PPID/cmdline >&2 || ps -o args= -p $$,$PPID >&2
        """;
    Cli result = Cli.fork(Map.of("WEFT_TOKEN", " "), "run", "-np", "1", "--", "sh", "-c", script);
    assertThat(result.out()).matches("[0-9a-f]{48}\n");
    assertThat(result.err()).contains(Main.class.getName()).doesNotContain(result.out().strip());
  }

  @Test
  void withoutNpTheCommandIsARankOfTheOuterJob() {
    Map<String, String> outer = Map.of("WEFT_RANK", "3", "WEFT_WORLD_SIZE", "4", "WEFT_TOKN", "x");
    Cli result = Cli.fork(outer, "run", "--", "sh", "-c", "echo $WEFT_RANK of $WEFT_WORLD_SIZE");
    assertThat(result.out()).isEqualTo("3 of 4\n");
    assertThat(result.err()).contains("WEFT_TOKN", "WEFT_TOKEN");
  }

  @Test
  void aRanksOrphansEndOnASystemWithoutSetsid(@TempDir Path bin) throws IOException {
    Path perl = Path.of("/usr/bin/perl");
    assumeThat(perl).isExecutable();
    Files.createSymbolicLink(bin.resolve("perl"), perl);
    String script = "/bin/sleep 600 >/dev/null 2>&1 & echo $!";
    Cli result =
        Cli.fork(Map.of("PATH", bin.toString()), "run", "-np", "1", "--", "/bin/sh", "-c", script);
    assertThat(result.status()).as(result.err()).isZero();
    Processes.awaitEnd(result.out().strip());
  }

  @Test
  void aMisspeltVariableIsNamedOnceForAllRanks() {
    Cli result = Cli.fork(Map.of("WEFT_TIMOUT", "5s"), "doctor", "-np", "2");
    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out()).containsOnlyOnce("2 ranks joined");
    assertThat(result.err()).containsOnlyOnce("WEFT_TIMOUT").contains("WEFT_TIMEOUT");
  }

  @Test
  void aRankStillNamesOneThatItsLauncherDidNotHave() {
    List<String> arguments = new ArrayList<>(List.of("run", "-np", "1", "--", "env"));
    arguments.add("WEFT_TRACE_DRI=x");
    arguments.addAll(Cli.command("trace", "analyze", "absent"));
    Cli result = Cli.fork(Map.of("WEFT_TIMOUT", "5s"), arguments.toArray(String[]::new));
    assertThat(result.err()).containsOnlyOnce("WEFT_TIMOUT").containsOnlyOnce("WEFT_TRACE_DRI");
  }
}
