package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.ChildProcess;
import java.io.BufferedReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProcessTreeTest {
  @Test
  void aRankIsToldToEndBeforeItsChildHoweverSlowTheSignallerIs(@TempDir Path folder)
      throws Exception {
    String mark = folder.resolve("mark").toString();
    String script = "trap 'echo told; exit' TERM; sh -c 'echo ready; exec sleep 3600' & wait";
    ProcessTree tree = ProcessTree.start(new ProcessBuilder("sh", "-c", script), mark);
    try (BufferedReader out = tree.process().inputReader(UTF_8)) {
      assertThat(out.readLine()).isEqualTo("ready");
      long signaller = signallerOf(mark);
      signal("STOP", signaller);
      try {
        ProcessTree.terminate(List.of(tree), Duration.ofMillis(100));
      } finally {
        signal("CONT", signaller);
      }
      assertThat(out.readLine()).isEqualTo("told");
    } finally {
      tree.kill();
    }
  }

  @Test
  void aChildThatHasLeftTheGroupIsToldToo() throws Exception {
    assumeTrue(Executables.exists("setsid"), "setsid is not installed");
    String child = "trap 'echo told; exit' TERM; echo ready; while :; do sleep 0.05; done";
    String script = "trap : TERM; setsid sh -c \"$0\"; exit";
    ProcessTree tree = ProcessTree.start(new ProcessBuilder("sh", "-c", script, child), "");
    try (BufferedReader out = tree.process().inputReader(UTF_8)) {
      assertThat(out.readLine()).isEqualTo("ready");
      ProcessTree.terminate(List.of(tree), Duration.ofMinutes(2));
      assertThat(tree.process().isAlive()).isFalse();
      assertThat(out.readLine()).isEqualTo("told");
    } finally {
      tree.kill();
    }
  }

  /** A process shows no arguments while it is being replaced by another program. */
  private static long signallerOf(String mark) throws InterruptedException {
    while (true) {
      Optional<ProcessHandle> found =
          ProcessHandle.current()
              .children()
              .filter(child -> child.info().commandLine().orElse("").endsWith(mark))
              .findAny();
      if (found.isPresent()) {
        return found.orElseThrow().pid();
      }
      Thread.sleep(1);
    }
  }

  private static void signal(String name, long pid) {
    ChildProcess.run(new ProcessBuilder("sh", "-c", "kill -s " + name + " " + pid)).succeeded();
  }
}
