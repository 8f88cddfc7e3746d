package dev.weft.cuda;

import static dev.weft.DType.I64;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.cuda.Ranks.filled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.Work;
import dev.weft.conformance.Conformance.Effort;
import dev.weft.cuda.Ranks.Rank;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.control.TestJobs;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three processes on the double, of which one is lost while NCCL's kernels wait for it. */
class NcclProcessTest {
  @TempDir Path dir;

  @Test
  void aKilledRankIsNamedAndTheSurvivorsGoOn() throws Exception {
    lose("KILL");
  }

  @Test
  @Tag("system")
  void ncclsRemoteErrorIsBlamedOnTheRankThatHasStopped() throws Exception {
    lose("STOP");
  }

  private void lose(String signal) throws Exception {
    NcclDouble.build(dir);
    List<ChildProcess> ranks = new ArrayList<>();
    try (ReservedPort port = new ReservedPort()) {
      for (int rank = 0; rank < 3; rank++) {
        ranks.add(
            ChildJvm.of(NcclProcessTest.class, signal)
                .variables(NcclDoubleTest.environment(dir, Effort.SMOKE))
                .variables(
                    Map.of(
                        "WEFT_RANK", Integer.toString(rank),
                        "WEFT_WORLD_SIZE", "3",
                        "WEFT_COORDINATOR", port.coordinator(),
                        "WEFT_NCCL", "1",
                        "WEFT_LIVENESS", "1m"))
                .start());
      }
      assertThat(ranks.get(0).await().succeeded()).contains("leaked 0, breached 0");
      assertThat(ranks.get(2).await().succeeded()).contains("leaked 0, breached 0");
    } finally {
      ranks.forEach(ChildProcess::close);
    }
  }

  public static void main(String[] args) throws Exception {
    boolean stops = args[0].equals("STOP");
    try (Group world = Weft.init();
        CudaDevice gpu = CudaDevice.open(world.rank())) {
      Rank rank = new Rank(world, gpu, gpu.newDeviceArena());
      MemorySegment data = rank.onDevice(filled(8, 1));
      world.allReduce(data, I64, SUM);
      long victim = world.allReduce(world.rank() == 1 ? ProcessHandle.current().pid() : 0, SUM);
      NcclDouble.stall(1, world.rank() == 1);
      Work work = world.allReduceAsync(data, I64, SUM);
      gpu.streamAwait(work);
      if (world.rank() == 0) {
        world.recvBytes(1);
        world.recvBytes(2);
        ChildProcess.run(new ProcessBuilder("sh", "-c", "kill -" + args[0] + " " + victim))
            .succeeded();
        if (stops) {
          TestJobs.await("the stop", () -> isStopped(victim));
          NcclDouble.failLater(0, NcclDouble.REMOTE_ERROR);
        }
      } else {
        world.sendBytes(new byte[0], 0);
      }
      assertThatExceptionOfType(PeerLostException.class)
          .isThrownBy(work::await)
          .withMessageContaining(stops ? "a remote error" : "rank 1")
          .satisfies(error -> assertThat(error.culprits()).containsExactly(1));
      try (Group survivors = world.shrink()) {
        data = rank.onDevice(filled(8, 1));
        survivors.allReduce(data, I64, SUM);
        assertThat(rank.read(data)).isEqualTo(filled(8, 2));
      }
    }
    System.out.println(
        "leaked " + DriverDouble.liveObjects() + ", breached " + DriverDouble.breaches());
  }

  private static boolean isStopped(long pid) {
    try {
      return Files.readString(Path.of("/proc/" + pid + "/status")).contains("(stopped)");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
