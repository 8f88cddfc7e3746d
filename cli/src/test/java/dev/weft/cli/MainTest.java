package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.PeerLostException;
import dev.weft.cli.console.Errors;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import org.junit.jupiter.api.Test;

class MainTest {
  @Test
  void everyCommandHasHelpOnStdout() {
    for (String name : Main.commandLine().getSubcommands().keySet()) {
      Cli help = Cli.run(name, "--help");
      assertThat(help.status()).isZero();
      assertThat(help.out()).contains("weft " + name);
      assertThat(help.err()).isEmpty();
    }
    assertThat(Cli.run("--help").out()).contains("Exit status");
  }

  @Test
  void badUsageIsOneLineOnStderr() {
    for (Cli result : List.of(Cli.run("nonsense"), Cli.run("--nonsense"))) {
      assertThat(result.status()).isEqualTo(2);
      assertThat(result.out()).isEmpty();
      assertThat(result.err()).hasLineCount(1).contains("nonsense", "weft --help");
    }
  }

  @Test
  void exceptionsBecomeAStatusAndALine() {
    assertReport(new IllegalArgumentException("bad shape"), 2, "weft: bad shape");
    assertReport(new PeerLostException("rank 1 died", List.of(1)), 1, "weft: rank 1 died");
    assertReport(
        new UncheckedIOException(new NoSuchFileException("a.json")),
        2,
        "weft: a.json: no such file or folder");
  }

  @Test
  void aBugIsNeverTakenForAFaultOfTheJob() {
    for (Throwable bug : List.of(new StackOverflowError(), new NullPointerException())) {
      StringWriter err = new StringWriter();
      assertThat(Errors.report(bug, "weft", new PrintWriter(err, true))).isEqualTo(2);
      assertThat(err.toString()).contains("internal error", bug.getClass().getName(), "\tat ");
    }
  }

  private static void assertReport(Exception error, int status, String line) {
    StringWriter err = new StringWriter();
    assertThat(Errors.report(error, "weft", new PrintWriter(err, true))).isEqualTo(status);
    assertThat(err.toString()).isEqualToIgnoringNewLines(line);
  }
}
