package dev.weft.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.weft.Config;
import dev.weft.cli.Cli;
import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.probe.LinkReading;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
  @TempDir Path folder;

  @Test
  void rankZeroReportsEveryLinkAndWhatDiffersOnOtherRanks() throws Exception {
    List<DoctorReport> reports = new CopyOnWriteArrayList<>();
    try (Socket reserved = new Socket();
        ExecutorService threads = Executors.newCachedThreadPool()) {
      // Linux gives a bound port to nobody else, yet lets a coordinator listen there.
      reserved.setReuseAddress(true);
      reserved.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
      int port = reserved.getLocalPort();
      List<Callable<Boolean>> ranks =
          IntStream.range(0, 3)
              .<Callable<Boolean>>mapToObj(
                  rank -> () -> Doctor.examine(config(rank, port), reports::add))
              .toList();
      assertThat(threads.invokeAll(ranks)).map(Future::resultNow).containsOnly(true);
    }

    assertThat(reports).hasSize(1);
    assertThat(reports.getFirst().links())
        .allMatch(link -> !link.isDead() && link.latencyNanos() > 0 && link.bytesPerSecond() > 0)
        .extracting(LinkReading::rank, LinkReading::peer)
        .containsExactly(tuple(0, 1), tuple(0, 2), tuple(1, 2));
    assertThat(reports.getFirst().differences())
        .extracting(DoctorReport.Difference::rank, each -> each.result().name())
        .containsExactly(tuple(2, "pjrt"));
  }

  @Test
  void aSlowLinkIsAWarningAndADeadOneAFault() {
    LinkReading slow = new LinkReading(0, 1, "tcp", 1, 1, "", true);
    LinkReading dead = new LinkReading(0, 2, "tcp", 0, 0, "the cable is out", false);
    assertThat(Doctor.summarise(List.of(slow)).status()).isEqualTo(Status.WARNING);
    assertThat(Doctor.summarise(List.of(slow, dead)).status()).isEqualTo(Status.FAILED);
  }

  @Test
  void aTokenFileThatCannotBeMadeIsAFault() throws IOException {
    String home = Files.createFile(folder.resolve("file")).toString();
    CheckResult result = TokenCheck.run(Config.builder().environment(Map.of("HOME", home)).build());
    assertThat(result.status()).isEqualTo(Status.FAILED);
    assertThat(result.summary()).contains(home);
    assertThat(result.remedy()).contains("WEFT_TOKEN");
  }

  @Test
  void aMissingCudaDriverIsAbsentAndNoFault() throws IOException {
    Files.writeString(folder.resolve("libcuda.so.1"), "hides a real driver");
    Cli cli = Cli.fork(Map.of("LD_LIBRARY_PATH", folder.toString()), "doctor");
    assertThat(cli.status()).isZero();
    assertThat(cli.out())
        .containsPattern("absent +cuda +libcuda.so.1 cannot be loaded")
        .contains("remedy: install NVIDIA's driver");
  }

  private static Config config(int rank, int port) {
    Map<String, String> variables =
        Map.of(
            "WEFT_RANK",
            "" + rank,
            "WEFT_WORLD_SIZE",
            "3",
            "WEFT_COORDINATOR",
            "127.0.0.1:" + port,
            "WEFT_TOKEN",
            "a token for this test",
            "TPU_LIBRARY_PATH",
            rank == 2 ? "absent.so" : "");
    return Config.builder().environment(variables).build();
  }
}
