package dev.weft.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.ReduceOp;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A limit of 1 MiB on the size of files leaves room for ring buffers, but for no stage. */
@Tag("system")
@EnabledOnOs(OS.LINUX)
class StageShortageTest {
  @Test
  void aGroupWithoutStagesSaysWhyOnceAndStillGivesTheResult() {
    List<String> command =
        new ArrayList<>(List.of("sh", "-c", "ulimit -f 2048 && exec \"$@\"", "sh"));
    command.addAll(ChildJvm.of(Jobs.class).command());
    String output =
        ChildProcess.run(new ProcessBuilder(command).redirectErrorStream(true)).succeeded();

    List<String> warnings = output.lines().filter(line -> line.contains("has no room")).toList();
    assertThat(warnings)
        .as(output)
        .hasSize(3)
        .allSatisfy(line -> assertThat(line).contains("bytes", "ulimit -f", "split()"));
    assertThat(warnings.subList(0, 2)).allMatch(line -> line.contains("no room for a stage"));
    assertThat(warnings.getLast()).contains("Rank 0 has no room for shared stages");
  }

  /** Each rank of a small group makes its own stage, and rank 0 of a large one makes them all. */
  static final class Jobs {
    private Jobs() {}

    public static void main(String[] args) {
      for (int size : new int[] {2, 9}) {
        Wiring.SHM
            .ranks(size)
            .run(
                world -> {
                  int[] data = new int[100_000];
                  Arrays.fill(data, 1);
                  world.allReduce(data, ReduceOp.SUM);
                  world.allReduce(data, ReduceOp.SUM);
                  Conformance.require(
                      Arrays.stream(data).allMatch(sum -> sum == size * size), "a sum is wrong");
                });
      }
    }
  }
}
