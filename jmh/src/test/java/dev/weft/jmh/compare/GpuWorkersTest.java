package dev.weft.jmh.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import dev.weft.testsupport.GpuDoubles;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Both workers of the case nccl, on the doubles. Their times there mean nothing. */
@Tag("slow")
class GpuWorkersTest {
  private static final Task TASK = Task.allReduce(4096);

  @TempDir Path dir;

  @Test
  void bothGiveCheckedResults() throws Exception {
    assumeTrue(GpuDoubles.canBeBuilt(), GpuDoubles.NEEDS);
    GpuDoubles.buildDriverAndNccl(dir);
    String worker = dir.resolve("worker").toString();
    GpuDoubles.gcc("src/main/c/nccl_worker.c", "-o", worker, "-L" + dir, "-l:libcuda.so.1", "-ldl");
    String meeting = Files.createDirectory(dir.resolve("meeting")).toString();

    assertThat(
            twoRanks(
                () -> new ProcessBuilder(worker, "libnccl.so.2", meeting, "1", "1", TASK.text())))
        .contains("version NCCL 2.");
    assertThat(twoRanks(ChildJvm.of(GpuWorker.class, "1", "1", TASK.text())::builder))
        .contains("version Weft");
  }

  private String twoRanks(Supplier<ProcessBuilder> program) throws Exception {
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    List<ProcessBuilder> ranks = List.of(program.get(), program.get());
    for (int rank = 0; rank < 2; rank++) {
      ranks
          .get(rank)
          .environment()
          .putAll(
              Map.of(
                  "LD_LIBRARY_PATH",
                  dir.toString(),
                  "WEFT_NCCL",
                  "1",
                  "WEFT_TOKEN",
                  "compare",
                  "WEFT_COORDINATOR",
                  "127.0.0.1:" + port,
                  "WEFT_WORLD_SIZE",
                  "2",
                  "WEFT_RANK",
                  "" + rank));
    }
    try (ChildProcess first = ChildProcess.start(ranks.get(0));
        ChildProcess second = ChildProcess.start(ranks.get(1))) {
      String output = first.await().succeeded();
      second.await().succeeded();
      Samples samples = new Samples();
      Setup setup = new Setup(Library.NCCL, 2, false, false, Setup.Mode.GPU);
      output.lines().filter(line -> line.startsWith("result ")).forEach(l -> samples.add(setup, l));
      assertThat(samples.micros(setup, TASK)).isPositive();
      return output;
    }
  }
}
