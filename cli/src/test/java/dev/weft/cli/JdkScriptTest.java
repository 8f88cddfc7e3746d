package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.launch.Executables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The start scripts' choice among made-up JDKs. */
class JdkScriptTest {
  @TempDir private Path folder;
  private Path old;

  @BeforeEach
  void installAnOldJdk() throws IOException {
    assumeTrue(Executables.exists("bash"), "bash is not installed");
    old = install("old", "17.0.15");
    install("older", "1.8.0_402");
  }

  @Test
  void javaHomeWinsThenThePathThenTheNewestInstalled() throws IOException {
    Path least = install("a jdk", "22");
    Path newest = install("b jdk", "25.0.3");
    Path between = install("c jdk", "23-ea");
    assertThat(choose(least, between).out()).isEqualTo(least.toString());
    assertThat(choose(old, between).out()).isEqualTo(between.toString());
    assertThat(choose(old, old).out()).isEqualTo(newest.toString());
  }

  @Test
  void withoutACompilerOrANewJdkTheErrorSaysWhatToInstall() throws IOException {
    Files.delete(install("runtime", "25").resolve("bin/javac"));
    Cli result = choose(old, old);
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("JDK 22 or newer", "Install");
  }

  private Cli choose(Path javaHome, Path onPath) {
    String script =
        """
        set -euo pipefail
        . ../scripts/lib/jdk.sh
        JAVA_HOME=$1 PATH=$2/bin:$PATH weft_jdk_folders=("$3"/*)
        weft_use_jdk
        printf %s "$JAVA_HOME"
        """;
    return Cli.finish(
        new ProcessBuilder("bash", "-c", script, "test", "" + javaHome, "" + onPath, "" + folder));
  }

  private Path install(String name, String version) throws IOException {
    Path home = folder.toRealPath().resolve(name);
    Files.createDirectories(home.resolve("bin"));
    Files.writeString(home.resolve("release"), "JAVA_VERSION=\"" + version + "\"\n");
    for (String tool : new String[] {"bin/java", "bin/javac"}) {
      assertThat(Files.writeString(home.resolve(tool), "#!/bin/sh\n").toFile().setExecutable(true))
          .isTrue();
    }
    return home;
  }
}
