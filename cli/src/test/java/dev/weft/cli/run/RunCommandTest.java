package dev.weft.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.Cli;
import dev.weft.cli.launch.Executables;
import dev.weft.cli.launch.Processes;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RunCommandTest {
  private static final String SUM =
      """
      import dev.weft.*;
      public class Sum {
        public static void main(String[] args) {
          try (Group world = Weft.init()) {
            long sum = world.allReduce(world.rank() + 1L, ReduceOp.SUM);
            System.out.println(world.rank() + " " + sum + " " + java.util.List.of(args));
          }
        }
      }
      """;

  @TempDir private Path folder;

  @Test
  void aSourceFileRunsOnEveryRankWithItsArguments() throws IOException {
    Path file = Files.writeString(folder.resolve("my program.java"), "\uFEFF" + SUM);
    Cli result = Cli.fork(Map.of(), "run", "-np", "2", file.toString(), "-np", "--", "@a b", "-h");
    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out().lines())
        .containsExactlyInAnyOrder("0 3 [-np, --, @a b, -h]", "1 3 [-np, --, @a b, -h]");
  }

  @Test
  void aProgramMayUseTheFilesBesideIt() throws IOException {
    Path sources = Files.createDirectories(folder.resolve("a/b"));
    Files.writeString(folder.resolve("module-info.java"), "module app { requires dev.weft; }");
    Files.writeString(sources.resolve("Other.java"), "package a.b; class Other {}");
    Path main =
        Files.writeString(
            sources.resolve("App.java"),
            "package a.b; record Help() {} class App { public static void main(String[] s) { new Other(); } }");
    Path classes = Files.createDirectory(folder.resolve("classes"));
    Javac.Result result =
        Javac.compile(main, Files.readString(main), classes, List.of(), false, null);
    assertThat(result).isEqualTo(new Javac.Result("a.b.App", false));
    assertThat(classes.resolve("a/b/Other.class")).exists();
  }

  @Test
  void aCompileErrorIsShownOnceAndStartsNoRank() throws IOException {
    Path file = Files.writeString(folder.resolve("Bad.java"), "class Bad {\n int x = missing; }");
    Cli result = Cli.run("run", "-np", "4", file.toString());
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).containsOnlyOnce("Bad.java:2").contains("does not compile");
  }

  @Test
  void withoutNpTheCommandIsOneRankOfTheOuterLauncher() {
    Cli result =
        Cli.fork(Map.of("WEFT_RANK", "5"), "run", "--", "sh", "-c", "echo $WEFT_RANK; exit 9");
    assertThat(result.out()).isEqualTo("5\n");
    assertThat(result.status()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          -np 2                          | PROGRAM
          -np 0 -- true                  | -np is 0
          -np two -- true                | two
          --nope -- true                 | --nope
          -np 2 Absent.java              | Absent.java: no such file
          -np 2 true                     | put -- before a command
          -np 2 -- no-such-program       | cannot run no-such-program
          -np 2 --max-failures 2 -- true | give 0 to 1
          -np 2 --jvm=-Xmx1g -- true     | put them in the command
          --tag-output -- true           | need -np
          """)
  void badUsageExitsWithTwo(String arguments, String message) {
    Cli result = Cli.run(("run " + arguments).split(" ", -1));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).hasLineCount(1).contains(message);
  }

  @Tag("system")
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void nothingOutlivesASignalledLauncher(boolean kill) throws Exception {
    assumeTrue(Executables.exists("setsid"), "setsid is not installed");
    String script = "echo $$; (sleep 3600 & echo $!); exec sleep 3600";
    Process launcher =
        new ProcessBuilder(Cli.command("run", "-np", "2", "--", "sh", "-c", script))
            .redirectError(Redirect.DISCARD)
            .start();
    try (BufferedReader out = launcher.inputReader(UTF_8)) {
      List<String> pids = out.lines().limit(4).toList();
      assertThat(pids).hasSize(4);
      if (kill) {
        launcher.toHandle().destroyForcibly();
      } else {
        launcher.toHandle().destroy();
      }
      assertThat(launcher.waitFor()).isNotZero();
      pids.forEach(Processes::awaitEnd);
    } finally {
      launcher.destroyForcibly();
    }
  }

  @Tag("system")
  @Test
  void aKeptProgramIsCompiledAgainWhenItChanges() throws IOException {
    Path cache = Files.createDirectory(folder.resolve("cache"));
    Path file = folder.resolve("Say.java");
    Map<String, String> variables = Map.of("JDK_JAVA_OPTIONS", "'-Dweft.cache=" + cache + "'");
    // "Aa" and "BB" have the same hash code, which names the entry.
    for (String word : List.of("Aa", "Aa", "BB")) {
      Files.writeString(
          file,
          "class Say { public static void main(String[] s) { System.out.print(\""
              + word
              + "\"); } }");
      assertThat(Cli.fork(variables, "run", file.toString()).out()).isEqualTo(word);
    }
    try (Stream<Path> entries = Files.list(cache)) {
      assertThat(entries).hasSize(1);
    }
  }
}
