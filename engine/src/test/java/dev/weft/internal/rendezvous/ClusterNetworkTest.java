package dev.weft.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.Variables;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.failure.TwoHosts;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs form on networks with late names, odd interfaces, firewalls and other jobs. */
@Tag("system")
class ClusterNetworkTest {
  private static final String FIRST = TwoHosts.address(0);
  private static final String SECOND = TwoHosts.address(1);
  private static final String BY_HAND = "WEFT_RANK=# WEFT_WORLD_SIZE=2 ";
  private static final String TORCHRUN = "RANK=# WORLD_SIZE=2 MASTER_PORT=29500 ";

  @TempDir Path folder;
  private final List<ChildProcess> ranks = new ArrayList<>();
  private TwoHosts hosts;

  @BeforeEach
  void makeHosts() throws IOException {
    hosts = new TwoHosts();
    for (int host = 0; host < 2; host++) {
      name(host, "127.0.0.1 localhost");
    }
  }

  @AfterEach
  void removeHosts() {
    ranks.forEach(ChildProcess::close);
    if (hosts != null) {
      hosts.close();
    }
  }

  /** Adds a line to what a host's resolver knows. */
  private void name(int host, String line) throws IOException {
    Files.writeString(
        folder.resolve("hosts" + host),
        line + "\n",
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
  }

  private static Map<String, String> variables(int rank, String assignments) {
    Map<String, String> variables = new HashMap<>();
    for (String assignment : assignments.replace("#", "" + rank).strip().split(" +", -1)) {
      String[] sides = assignment.split("=", 2);
      variables.put(sides[0], sides[1]);
    }
    return variables;
  }

  private ChildProcess start(int host, int rank, String assignments, String... flags) {
    String common = "WEFT_TOKEN=s3cret WEFT_TIMEOUT=2m WEFT_HOST_ID=" + host + " ";
    ProcessBuilder builder =
        ChildJvm.of(JoiningRank.class)
            .flags("-Djdk.net.hosts.file=" + folder.resolve("hosts" + host))
            .flags("-Dsun.net.inetaddr.ttl=1", "-Dsun.net.inetaddr.negative.ttl=1")
            .flags(flags)
            .variables(variables(rank, common + assignments))
            .variables(Map.of("WEFT_TRACE_DIR", folder.toString()))
            .builder();
    List<String> command = new ArrayList<>(hosts.enter(host));
    command.addAll(builder.command());
    ranks.add(ChildProcess.start(builder.command(command).redirectErrorStream(true)));
    return ranks.getLast();
  }

  private void startOnBoth(String assignments) {
    start(0, 0, assignments);
    start(1, 1, assignments);
  }

  private void assertAllFinish() {
    int size = ranks.size();
    for (ChildProcess rank : ranks) {
      assertThat(rank.await().succeeded())
          .contains("sum " + (size * (size - 1) / 2) + " of " + size);
    }
  }

  private void admitOnly(String rule) {
    for (int host = 0; host < 2; host++) {
      hosts.run(
          host,
          "nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0;"
              + " policy drop; }; add rule ip wall in iif lo accept; add rule ip wall in ct state"
              + (" established accept; add rule ip wall in " + rule + " accept'"));
    }
  }

  /** Has a host's connections forgotten after 7 seconds without a packet. */
  private void forgetQuietConnections() {
    admitOnly("tcp flags == syn");
    for (int host = 0; host < 2; host++) {
      hosts.run(
          host,
          "cd /proc/sys/net/netfilter && echo 0 >nf_conntrack_tcp_loose"
              + " && echo 7 >nf_conntrack_tcp_timeout_established");
    }
  }

  @Test
  void namesMayAppearLateAndHaveAddressesThatDoNotWork() throws IOException {
    startOnBoth(BY_HAND + "WEFT_COORDINATOR=leader:29400 WEFT_ADDRESS=node#");
    for (ChildProcess rank : ranks) {
      TestJobs.await("the rank waits for its name", () -> rank.output().contains("Weft waits"));
    }
    for (int host = 0; host < 2; host++) {
      name(host, "10.7.0.77 node" + host + "\n" + TwoHosts.address(host) + " node" + host);
    }
    TestJobs.await("rank 0 listens", () -> listens(0, 29_400));
    name(1, "127.0.1.1 leader\n10.7.0.78 leader\n198.51.100.1 leader\n" + FIRST + " leader");
    assertAllFinish();
  }

  private boolean listens(int host, int port) {
    List<String> command = new ArrayList<>(hosts.enter(host));
    command.addAll(List.of("ss", "-Hltn", "sport = " + port));
    return !ChildProcess.run(new ProcessBuilder(command)).succeeded().isBlank();
  }

  @Test
  void aHostMayResolveItsOwnNameToLoopback() throws IOException {
    name(0, "127.0.1.1 node0");
    name(1, "127.0.1.1 node1\n" + FIRST + " node0");
    startOnBoth(BY_HAND + "WEFT_COORDINATOR=node0:29400 WEFT_ADDRESS=node#");
    assertAllFinish();
  }

  @Test
  void aStartThatFailsListsWhatWasTried() throws IOException {
    name(1, "127.0.1.1 leader\n" + FIRST + " leader\n198.51.100.1 leader");
    assertThat(
            start(1, 1, BY_HAND + "WEFT_COORDINATOR=leader:29400 WEFT_JOIN_TIMEOUT=3s")
                .await()
                .output())
        .contains(
            "the name leader leads to a loopback address here",
            FIRST + ":29400 from " + SECOND + ": Connection refused",
            "198.51.100.1:29400: Network is unreachable");
  }

  @ParameterizedTest
  @ValueSource(strings = {"169.254.3.1", "10.0.0.1"})
  void aSideChannelsRanksFindTheAddressThatWorks(String sameOnBothHosts) throws IOException {
    for (int host = 0; host < 2; host++) {
      // On the interface that comes first.
      hosts.run(host, "ip address add " + sameOnBothHosts + "/32 dev lo");
    }
    Path logging =
        Files.writeString(
            folder.resolve("logging"),
            """
            handlers=java.util.logging.ConsoleHandler
            java.util.logging.ConsoleHandler.level=ALL
            dev.weft.level=ALL
            """);
    // With one port, a rank that tries its peer's useless address reaches itself.
    String job = BY_HAND + "WEFT_PORTS=29401 WEFT_TEST_FOLDER=" + folder;
    start(0, 0, job);
    start(1, 1, job, "-Djava.util.logging.config.file=" + logging);
    assertAllFinish();
    assertThat(ranks.getLast().output())
        .containsPattern("rank 1 advertises .*" + SECOND + ":29401");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "WEFT_RANK=# WEFT_WORLD_SIZE=4 WEFT_COORDINATOR=10.7.0.1:29400",
        "RANK=# WORLD_SIZE=4 LOCAL_WORLD_SIZE=2 MASTER_ADDR=10.7.0.1 MASTER_PORT=29500"
      })
  void aFirewallNeedAdmitOnlyTheRange(String launcher) {
    admitOnly("tcp dport 29400-29402");
    for (int rank = 0; rank < 4; rank++) {
      start(rank / 2, rank, launcher + " WEFT_PORTS=29401-29402");
    }
    assertAllFinish();
  }

  @Test
  void quietConnectionsOutliveAFirewallsMemory() throws InterruptedException {
    forgetQuietConnections();
    String job =
        "WEFT_RANK=# WEFT_WORLD_SIZE=3 WEFT_TEST_IDLE=9 WEFT_COORDINATOR=" + FIRST + ":29400";
    startOnBoth(job);
    TestJobs.await("rank 0 listens", () -> listens(0, 29_400));
    // Rank 1's connection to the coordinator is quiet meanwhile.
    Thread.sleep(9_000);
    start(0, 2, job);
    assertAllFinish();
  }

  @Test
  void otherProgramsAndJobsMayHoldTheFirstDerivedPorts() throws IOException {
    String job = TORCHRUN + "LOCAL_WORLD_SIZE=1 MASTER_ADDR=" + FIRST;
    LauncherEnvironment launch = LauncherEnvironment.detect(new Variables(variables(0, job)));
    List<Integer> ports =
        ((RendezvousAddress.At) Objects.requireNonNull(launch).rendezvous()).ports();
    try (ServerSocket _ = listenOnFirstHost(29_501);
        ServerSocket _ = listenOnFirstHost(ports.getFirst());
        ChildProcess _ =
            start(
                0,
                0,
                BY_HAND + "WEFT_TOKEN=other WEFT_COORDINATOR=" + FIRST + ":" + ports.get(1))) {
      ranks.clear();
      TestJobs.await("the other job listens", () -> listens(0, ports.get(1)));
      startOnBoth(job);
      assertAllFinish();
    }
  }

  private ServerSocket listenOnFirstHost(int port) {
    return TestJobs.result(
        TestJobs.start(
            () -> {
              hosts.moveThreadTo(0);
              return new ServerSocket(port);
            }));
  }

  @ParameterizedTest
  @CsvSource({
    "10.7.0.1, auto, true",
    "10.7.0.1, 1, false",
    "192.0.2.1, auto, false",
    "192.0.2.1, 0, true"
  })
  void aCaptureShowsThePayloadUnlessItIsEncrypted(
      String coordinator, String encrypt, boolean plain) {
    for (int host = 0; host < 2; host++) {
      hosts.run(host, "ip address add 192.0.2." + (host + 1) + "/24 dev cable");
    }
    List<String> command = new ArrayList<>(hosts.enter(0));
    command.addAll(
        List.of("tcpdump", "-i", "cable", "-nlA", "--immediate-mode", "-s", "2000", "ip"));
    try (ChildProcess capture =
        ChildProcess.start(new ProcessBuilder(command).redirectErrorStream(true))) {
      TestJobs.await("the capture runs", () -> capture.output().contains("listening on"));
      startOnBoth(
          BY_HAND + "WEFT_ENCRYPT=" + encrypt + " WEFT_COORDINATOR=" + coordinator + ":29400");
      assertAllFinish();
      hosts.run(1, "bash -c 'echo the last packet >/dev/udp/" + FIRST + "/9'");
      TestJobs.await("the capture is whole", () -> capture.output().contains("the last packet"));
      assertThat(capture.output()).contains("WEFT");
      assertThat(capture.output().contains(JoiningRank.MARK)).isEqualTo(plain);
    }
  }

  @Test
  void rankZeroMayBeToldLocalhost() {
    start(0, 0, TORCHRUN + "MASTER_ADDR=localhost");
    start(1, 1, TORCHRUN + "MASTER_ADDR=" + FIRST);
    assertAllFinish();
  }

  @Test
  void slurmsTaskZeroMayBeOnAnyNode() throws IOException {
    name(0, "127.0.1.1 n1\n" + SECOND + " n3");
    String step = "SLURM_PROCID=# SLURM_NTASKS=2 SLURM_STEP_ID=0 SLURM_STEP_NODELIST=n[1-3]";
    start(1, 0, step);
    start(0, 1, step);
    assertAllFinish();
  }

  @Test
  void aRingsHostFilesNeedListOnlyNeighbours() {
    int size = 5;
    for (int rank = 0; rank < size; rank++) {
      StringJoiner list = new StringJoiner("\",\"", "[\"", "\"]");
      for (int other = 0; other < size; other++) {
        int distance = Math.floorMod(other - rank, size);
        String host = distance == 0 ? "0.0.0.0" : TwoHosts.address(other % 2);
        list.add(
            distance <= 1 || distance == size - 1 ? host + ":" + (5000 + other) : "198.51.100.1:0");
      }
      start(rank % 2, rank, "MLX_RANK=# MLX_HOSTFILE=" + write("ring" + rank, list.toString()));
    }
    assertAllFinish();
  }

  private Path write(String name, String text) {
    try {
      return Files.writeString(folder.resolve(name), text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
