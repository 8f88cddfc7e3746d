package dev.weft.cli.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.cli.Cli;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.MeshShape;
import dev.weft.testsupport.ChildJvm;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("system")
class MeshProcessesTest {
  /** Sums one bit for each rank along each axis and along two, so a sum shows who took part. */
  static final class Rank {
    private Rank() {}

    public static void main(String[] args) {
      try (Group world = Weft.init()) {
        DeviceMesh mesh = DeviceMesh.of(world, MeshShape.parse("data=-1, fsdp=2, model=2"));
        String line = world.rank() + " at " + mesh.coordinates(world.rank());
        for (String axes : List.of("data", "fsdp", "model", "data,fsdp")) {
          try (Group group = mesh.group(world, axes.split(",", -1))) {
            line += String.format(" %02x", group.allReduce(1L << world.rank(), ReduceOp.SUM));
          }
        }
        System.out.println(line);
      }
    }
  }

  @Test
  void eightProcessesReduceAlongEachAxis(@TempDir Path traces) {
    List<String> arguments = new ArrayList<>(List.of("run", "-np", "8", "--"));
    arguments.addAll(ChildJvm.of(Rank.class).command());

    Cli job =
        Cli.fork(Map.of("WEFT_TRACE_DIR", traces.toString()), arguments.toArray(String[]::new));

    assertThat(job.status()).as(job.err()).isZero();
    assertThat(job.out().lines())
        .containsExactlyInAnyOrder(
            "0 at [0, 0, 0] 11 05 03 55",
            "1 at [0, 0, 1] 22 0a 03 aa",
            "2 at [0, 1, 0] 44 05 0c 55",
            "3 at [0, 1, 1] 88 0a 0c aa",
            "4 at [1, 0, 0] 11 50 30 55",
            "5 at [1, 0, 1] 22 a0 30 aa",
            "6 at [1, 1, 0] 44 50 c0 55",
            "7 at [1, 1, 1] 88 a0 c0 aa");
  }
}
