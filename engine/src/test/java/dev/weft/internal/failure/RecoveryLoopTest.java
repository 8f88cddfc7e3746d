package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.inParallel;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BiFunction;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Compiles the recovery loop as the manual prints it, and loses ranks in each of its parts. */
class RecoveryLoopTest {
  /** Rank 4 is lost in a step. A sum of step numbers shows a step that is skipped or repeated. */
  private static final String TRAINER =
      """
      import dev.weft.*;

      public class Trainer implements java.util.function.BiFunction<Group, String, String> {
        static class Lost extends RuntimeException {}

        final long[] checkpoints = new long[11];
        long done;
        int me;
        String secondLoss;

        void loseIf(boolean lost) {
          if (lost) throw new Lost();
        }

        void train(Group group, long step) {
          loseIf(me == 4 && step == 3);
          loseIf(me == 0 && step == 9 && secondLoss.equals("last step"));
          checkpoints[(int) step + 1] = checkpoints[(int) step] + group.allReduce(step, ReduceOp.MAX);
          done = step + 1;
        }

        long restoreCheckpoint(Group group) {
          loseIf(me == 0 && secondLoss.equals("restore"));
          done = group.allReduce(done, ReduceOp.MIN);
          loseIf(me == 0 && secondLoss.equals("after restore"));
          return done;
        }

        public String apply(Group group, String secondLoss) {
          this.secondLoss = secondLoss;
          me = group.rank();
          long step = 0, steps = 10;
          try {
            %s
            return group.worldRanks() + " " + checkpoints[10];
          } catch (Lost e) {
            return "lost";
          } finally {
            group.close();
          }
        }
      }
      """;

  @TempDir static Path folder;
  private static URLClassLoader loader;

  @BeforeAll
  static void compile() throws IOException {
    String manual = Files.readString(Path.of("../docs/failures.md"));
    int start = manual.indexOf("```java\n", manual.indexOf("## Going on with the survivors")) + 8;
    String loop = manual.substring(start, manual.indexOf("```", start));
    Path source = Files.writeString(folder.resolve("Trainer.java"), TRAINER.formatted(loop));
    String classPath = System.getProperty("java.class.path");
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-cp", classPath, source.toString()))
        .isZero();
    loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
  }

  @AfterAll
  static void unload() throws IOException {
    loader.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"restore", "after restore", "last step"})
  void theManualsLoopSurvivesASecondLoss(String secondLoss) {
    try (Ranks ranks = new Ranks(5, folder, "auto")) {
      assertThat(inParallel(5, rank -> () -> newTrainer().apply(ranks.get(rank), secondLoss)))
          .containsExactly("lost", "[1, 2, 3] 45", "[1, 2, 3] 45", "[1, 2, 3] 45", "lost");
    }
  }

  @SuppressWarnings("unchecked")
  private static BiFunction<Group, String, String> newTrainer()
      throws ReflectiveOperationException {
    return (BiFunction<Group, String, String>)
        loader.loadClass("Trainer").getConstructor().newInstance();
  }
}
