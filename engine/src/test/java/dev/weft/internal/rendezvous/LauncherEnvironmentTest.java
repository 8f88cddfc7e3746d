package dev.weft.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.Config;
import dev.weft.internal.config.Variables;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.control.TestJobs;
import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LauncherEnvironmentTest {
  @TempDir Path folder;

  private static Map<String, String> environment(String assignments) {
    Map<String, String> variables = new HashMap<>();
    for (String assignment : assignments.strip().split(" +", -1)) {
      String[] sides = assignment.split("=", 2);
      variables.put(sides[0], sides[1]);
    }
    return variables;
  }

  private static LauncherEnvironment detect(String assignments) {
    return Objects.requireNonNull(
        LauncherEnvironment.detect(new Variables(environment(assignments))));
  }

  private static ControlPlane join(String assignments) {
    return ControlPlane.join(Config.builder().environment(environment(assignments)).build());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          WEFT_RANK=0                                           | WEFT_WORLD_SIZE is not
          WEFT_WORLD_SIZE=2                                     | WEFT_RANK is not
          WEFT_RANK= WEFT_WORLD_SIZE=                           | WEFT_RANK is ""
          WEFT_COORDINATOR=127.0.0.1:1                          | WEFT_RANK
          WEFT_RANK=0 WEFT_WORLD_SIZE=2                         | WEFT_COORDINATOR is not set
          WEFT_RANK=2 WEFT_WORLD_SIZE=2                         | WEFT_RANK is "2"
          WEFT_RANK=one WEFT_WORLD_SIZE=2                       | WEFT_RANK is "one"
          WEFT_RANK=0 WEFT_WORLD_SIZE=0                         | WEFT_WORLD_SIZE is "0"
          WEFT_TIMEOUT=30                                       | WEFT_TIMEOUT is "30"
          WEFT_LIVENESS=soon                                    | WEFT_LIVENESS is "soon"
          WEFT_JOIN_TIMEOUT=0s                                  | WEFT_JOIN_TIMEOUT is "0s"
          RANK=0                                                | WORLD_SIZE is not
          RANK=0 WORLD_SIZE=2                                   | MASTER_ADDR is not
          RANK=0 WORLD_SIZE=2 MASTER_ADDR=localhost             | MASTER_PORT is not
          OMPI_COMM_WORLD_RANK=0                                | OMPI_COMM_WORLD_SIZE is not
          PMI_SIZE=2                                            | PMI_RANK is not
          PMI_RANK=0 PMI_SIZE=4 MPI_LOCALNRANKS=2               | set WEFT_COORDINATOR
          SLURM_PROCID=0 SLURM_STEP_ID=0                        | SLURM_NTASKS is not
          SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_NNODES=2          | set WEFT_COORDINATOR
          MLX_RANK=0                                            | MLX_HOSTFILE is not
          MLX_HOSTFILE=ring.json                                | MLX_RANK is not
          JACCL_COORDINATOR=127.0.0.1:1                         | JACCL_RANK
          MLX_RANK=0 MLX_HOSTFILE=no-such-file                  | MLX_HOSTFILE names no-such-file
          OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4         | set WEFT_COORDINATOR
          """)
  void aHalfSetEnvironmentNamesTheVariable(String assignments, String expected) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> join(assignments))
        .withMessageContaining(expected);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "host",
        "host:",
        ":80",
        "host:0",
        "host:65536",
        "::1:80",
        "[::1]",
        "tcp://a:1",
        "a@b:1"
      })
  void aMalformedCoordinatorIsRefused(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> detect("WEFT_RANK=0 WEFT_WORLD_SIZE=2 WEFT_COORDINATOR=" + text))
        .withMessageContaining("WEFT_COORDINATOR is \"" + text + "\"");
  }

  @ParameterizedTest
  @ValueSource(strings = {"WEFT_INTERFACE=nonesuch0", "WEFT_ADDRESS=0.0.0.0", "WEFT_ADDRESS=a:1"})
  void anUnusableAddressIsRefused(String setting) {
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> join("WEFT_RANK=0 WEFT_WORLD_SIZE=2 WEFT_COORDINATOR=127.0.0.1:1 " + setting))
        .withMessageStartingWith(setting.substring(0, setting.indexOf('=')));
  }

  @Test
  void explicitSettingsWinOverALauncher() {
    LauncherEnvironment launch =
        detect("WEFT_RANK=1 WEFT_WORLD_SIZE=2 WEFT_COORDINATOR=[::1]:99 RANK=7");
    assertThat(launch.rank()).isOne();
    assertThat(launch.rendezvous())
        .isEqualTo(RendezvousAddress.At.named(List.of("::1"), 99, "WEFT_COORDINATOR"));
  }

  @Test
  void theInnermostLauncherWins() {
    String slurm = " SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_STEP_ID=0";
    assertThat(detect("RANK=5 WORLD_SIZE=8" + slurm).rank()).isEqualTo(5);
    assertThat(detect("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4" + slurm).size()).isEqualTo(4);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ENVIRONMENT=BATCH", "SLURM_STEP_ID=4294967290"})
  void aBatchScriptIsNoRankOfItsAllocation(String marker) {
    try (ControlPlane control = join("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_ID=4 " + marker)) {
      assertThat(control.size()).isOne();
    }
  }

  private static RendezvousAddress.At meetingPlace(String assignments) {
    return (RendezvousAddress.At) detect(assignments).rendezvous();
  }

  @Test
  void torchrunJobsOnNeighbouringPortsKeepOutOfEachOthersWay() {
    Set<Integer> taken = new HashSet<>();
    Set<Long> meetings = new HashSet<>();
    for (int port = 29_500; port < 29_510; port++) {
      RendezvousAddress.At at =
          meetingPlace("RANK=2 WORLD_SIZE=4 LOCAL_WORLD_SIZE=2 MASTER_ADDR=a MASTER_PORT=" + port);
      assertThat(at.hosts()).containsExactly("a");
      assertThat(at.ports()).allMatch(each -> each >= 20_000 && each < 29_000);
      assertThat(taken.add(at.ports().getFirst()) && meetings.add(at.meeting())).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"localhost", "localhost LOCAL_WORLD_SIZE=2", "::1 LOCAL_WORLD_SIZE=1"})
  void rankZeroMayCallItsHostLocalhost(String master) {
    String job = "WORLD_SIZE=4 MASTER_PORT=23456 MASTER_ADDR=";
    assertThat(meetingPlace("RANK=0 " + job + master).ports())
        .isEqualTo(meetingPlace("RANK=3 " + job + "leader").ports());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "gpu[08-10,12],login|gpu08 gpu09 gpu10 gpu12 login",
        "a,b|a b",
        "r[1-2]-n[3,5]x|r1-n3x r1-n5x r2-n3x r2-n5x",
        "my-node[9-10],other[4,6]|my-node9 my-node10 other4 other6"
      })
  void srunAcrossHostsSeeksTaskZeroOnEveryNode(String nodes, String hosts) {
    String step = "SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_STEP_ID=0 SLURM_STEP_NUM_NODES=2";
    assertThat(meetingPlace(step + " SLURM_STEP_NODELIST=" + nodes).hosts())
        .containsExactly(hosts.split(" ", -1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"n[1-", "n]1[", "n[a-b]", "a,,b", "n[2-1]", "n[1-99999999999]"})
  void aMalformedNodeListAsksForACoordinator(String nodes) {
    String step = "SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_STEP_ID=0 SLURM_STEP_NUM_NODES=2";
    assertThatIllegalArgumentException()
        .isThrownBy(() -> join(step + " SLURM_STEP_NODELIST=" + nodes))
        .withMessageContaining("set WEFT_COORDINATOR");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_STEP_ID=0",
        "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4"
      })
  void anExportedWorldSizeMustOnlyAgreeWithTheLauncher(String launcher) {
    assertThat(detect(launcher + " WORLD_SIZE=4").rank()).isOne();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> detect(launcher + " WORLD_SIZE=8"))
        .withMessageContaining("WORLD_SIZE is set, but RANK is not");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0-5", "9-8", "1-65536", "29401:29419", "a-b", "1-2-3", "-5", "1,2"})
  void aMalformedPortRangeIsRefused(String range) {
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                join(
                    "WEFT_RANK=0 WEFT_WORLD_SIZE=2 WEFT_COORDINATOR=127.0.0.1:1 WEFT_PORTS="
                        + range))
        .withMessageContainingAll("WEFT_PORTS is \"" + range + "\"", "29401-29419");
  }

  @Test
  void mlxLaunchOnCudaHostsMeetsAtItsNcclPort() {
    try (ReservedPort port = new ReservedPort()) {
      String place = " NCCL_HOST_IP=127.0.0.1 NCCL_PORT=" + port.address().getPort();
      assertForms("MLX_RANK=# MLX_WORLD_SIZE=2" + place, 2);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "OMPI_COMM_WORLD_RANK=# OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_SIZE=3 PMIX_NAMESPACE=@",
        "SLURM_PROCID=# SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NUM_NODES=1 SLURM_STEP_ID=2 SLURM_JOB_ID=@",
        "PMI_RANK=# PMI_SIZE=3 SLURM_PROCID=# SLURM_NTASKS=3 SLURM_NNODES=1 SLURM_JOB_ID=@",
        "RANK=# WORLD_SIZE=3 MASTER_ADDR=127.0.0.1 MASTER_PORT=1 TORCHELASTIC_RESTART_COUNT=@"
      })
  void ranksOfOneHostMeetWithNoFurtherSettings(String template) throws IOException {
    String unique = template.replace("@", UUID.randomUUID().toString());
    assertForms(unique, 3);
    RendezvousAddress.OnThisHost rendezvous =
        (RendezvousAddress.OnThisHost) detect(unique.replace("#", "0")).rendezvous();
    assertThat(new PortFile(rendezvous.key()).find()).isEmpty();
  }

  @Test
  void aLatecomerIsToldSoWhereTheJobMetThroughAPortFile() {
    String template =
        "RANK=# WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=1 WEFT_TOKEN=late"
            + (" TORCHELASTIC_RESTART_COUNT=" + UUID.randomUUID());
    List<ControlPlane> job =
        TestJobs.inParallel(2, rank -> () -> join(template.replace("#", "" + rank)));
    try {
      ChildJvm late =
          ChildJvm.of(JoiningRank.class).variables(environment(template.replace("#", "1")));
      assertThat(late.run().output()).contains("its job has already formed");
    } finally {
      job.forEach(ControlPlane::close);
    }
  }

  @Test
  void mlxLaunchGivesTheSizeAndTheCoordinatorInItsAddressList() throws IOException {
    try (ReservedPort port = new ReservedPort()) {
      String json = "\uFEFF[[\"%s\", \"127.0.0.1:2\"],\r\n [\"127.0.0.1:3\"]]\r\n";
      Path list = Files.writeString(folder.resolve("ring"), json.replace("%s", port.coordinator()));
      assertForms("MLX_RANK=# MLX_HOSTFILE=" + list, 2);
    }
  }

  @Test
  void anEmptyAddressListIsAJobOfOne() throws IOException {
    assertForms("MLX_RANK=# MLX_HOSTFILE=" + Files.writeString(folder.resolve("ring"), "\n"), 1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "[]",
        "{}",
        "[[]]",
        "[\"a\"]",
        "[\"a:0\", \"b:1\"]",
        "[null]",
        "[[1]]",
        "[[\"a\"]]",
        "[[\"a:1\"]",
        "x"
      })
  void aWrongAddressListIsRefused(String json) throws IOException {
    Path list = Files.writeString(folder.resolve("ring"), json);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> detect("MLX_RANK=0 MLX_HOSTFILE=" + list))
        .withMessageContaining("MLX_HOSTFILE");
  }

  @Test
  void jacclTakesTheSizeFromItsDeviceMatrix() throws IOException {
    Path matrix = Files.writeString(folder.resolve("matrix"), "[[null, \"a\"], [\"b\", null]]");
    try (ReservedPort port = new ReservedPort()) {
      String wiring = " MLX_IBV_DEVICES=" + matrix;
      assertForms("JACCL_RANK=# MLX_RANK=9 JACCL_COORDINATOR=" + port.coordinator() + wiring, 2);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> join("MLX_RANK=1" + wiring))
          .withMessageContaining("JACCL_COORDINATOR");
    }
  }

  private static void assertForms(String template, int size) {
    List<ControlPlane> jobs =
        TestJobs.inParallel(size, rank -> () -> join(template.replace("#", "" + rank)));
    for (int rank = 0; rank < size; rank++) {
      try (ControlPlane control = jobs.get(rank)) {
        assertThat(List.of(control.rank(), control.size())).containsExactly(rank, size);
      }
    }
  }
}
