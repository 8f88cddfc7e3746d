package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.internal.control.ReservedPort;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess.Outcome;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real launchers, with no setting of Weft's own. */
class LauncherTest {
  private static final int RANKS = 3;

  @TempDir Path results;

  /** One launched rank, which leaves a file if its results were right. */
  static final class Rank {
    private Rank() {}

    public static void main(String[] args) throws IOException {
      try (Group world = Weft.init();
          Arena arena = world.newArena()) {
        Workload workload = new Workload(world, 1, arena);
        for (int step = 0; step < 20; step++) {
          workload.step();
        }
        Files.createFile(Path.of(args[0], world.rank() + " of " + world.size()));
      }
    }
  }

  @Test
  @Tag("system")
  void openMpi() {
    assumeTrue(describe("mpirun", "--version").contains("Open MPI"), "needs Open MPI's mpirun");
    launch(
        "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", "" + RANKS);
  }

  @Test
  @Tag("slow")
  void mpich() {
    assumeTrue(describe("mpiexec.hydra", "--version").contains("HYDRA"), "needs MPICH on the PATH");
    launch("mpiexec.hydra", "-n", "" + RANKS);
  }

  @Test
  @Tag("slow")
  void torchrun() {
    assumeTrue(
        describe("torchrun", "--help").contains("usage: torchrun"), "needs torchrun on the PATH");
    try (ReservedPort store = new ReservedPort()) {
      launch(
          "torchrun",
          "--no-python",
          "--nproc-per-node=" + RANKS,
          "--master-addr=127.0.0.1",
          "--master-port=" + store.address().getPort());
    }
  }

  private static String describe(String... command) {
    return Commands.run(List.of(command), Map.of()).output();
  }

  private void launch(String... launcher) {
    List<String> command = new ArrayList<>(List.of(launcher));
    command.addAll(ChildJvm.of(Rank.class).flags("-Xmx256m").command());
    command.add(results.toString());
    Outcome result = Commands.run(command, Map.of());
    assertThat(result.status()).as(result.output()).isZero();
    assertThat(results.toFile().list()).containsExactlyInAnyOrder("0 of 3", "1 of 3", "2 of 3");
  }
}
