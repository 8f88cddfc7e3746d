package dev.weft.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.cli.Cli;
import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.config.NcclSettings.Use;
import dev.weft.internal.config.Settings;
import dev.weft.internal.probe.GpuPath;
import dev.weft.testsupport.GpuDoubles;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code weft doctor} says about NCCL, and about the path of a call. */
class NcclDoctorTest {
  @TempDir Path dir;

  @Test
  void aLibraryThatWasNamedButDoesNotLoadMattersAsMuchAsItIsWanted() {
    Map.of("auto", Status.WARNING, "1", Status.FAILED, "0", Status.ABSENT)
        .forEach(
            (use, status) -> {
              CheckResult result = library(Map.of("WEFT_NCCL", use, "WEFT_NCCL_LIBRARY", "" + dir));
              assertThat(result.status()).isEqualTo(status);
              assertThat(result.remedy()).contains(dir + " holds no libnccl.so.2");
            });
    CheckResult misspelt = library(Map.of("WEFT_NCCL", "allways"));
    assertThat(misspelt.status()).isEqualTo(Status.FAILED);
    assertThat(misspelt.summary()).contains("WEFT_NCCL", "allways");
  }

  @Test
  void stagingIsAFaultOnlyIfSomeRankForbidsIt() {
    GpuPath staged = new GpuPath(true, Optional.of("of this"));
    assertThat(List.of(Use.AUTO, Use.NEVER, Use.ALWAYS))
        .map(use -> NcclChecks.path(staged, List.of(Use.AUTO, use)).status())
        .containsExactly(Status.WARNING, Status.OK, Status.FAILED);
    GpuPath noGpu = new GpuPath(false, Optional.of("there is no GPU"));
    assertThat(NcclChecks.path(noGpu, List.of(Use.ALWAYS)).status()).isEqualTo(Status.ABSENT);
  }

  @Test
  @Tag("system")
  void aJobLearnsWhichPathItsCallsWouldTakeAndWhy() {
    assumeTrue(GpuDoubles.canBeBuilt(), GpuDoubles.NEEDS);
    GpuDoubles.buildDriverAndNccl(dir);
    assertThat(doctor(2))
        .containsPattern("ok +nccl +libnccl.so.2 is NCCL 2\\.\\d+\\.\\d+")
        .containsPattern("ok +gpu_path +calls on device memory would run through NCCL");
    assertThat(doctor(1))
        .containsPattern("warning +gpu_path .* staged .* ranks 0 and 1 use the same GPU");
  }

  private static CheckResult library(Map<String, String> variables) {
    return NcclChecks.library(new Machine(Path.of("/"), new Settings(variables)));
  }

  private String doctor(int gpus) {
    Map<String, String> variables =
        Map.of("LD_LIBRARY_PATH", "" + dir, "DOUBLE_DEVICES", "" + gpus);
    Cli cli = Cli.fork(variables, "doctor", "-np", "2");
    assertThat(cli.status()).as(cli.out() + cli.err()).isZero();
    return cli.out();
  }
}
