package dev.weft.internal.rendezvous;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.Config;
import dev.weft.GroupAbortedException;
import dev.weft.SideChannel;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RendezvousTest {
  private static final String EARLIER_JOB = "an earlier job is still running there";

  private final ReservedPort port = new ReservedPort();

  @AfterEach
  void release() {
    port.close();
  }

  private Config.Builder settings(int rank, int size) {
    return Config.builder()
        .environment(Map.of("WEFT_TOKEN", "s3cret", "WEFT_ATTEMPT", "2"))
        .coordinator(port.coordinator())
        .rank(rank)
        .worldSize(size);
  }

  private static Future<ControlPlane> joining(Config.Builder settings) {
    return start(() -> ControlPlane.join(settings.build()));
  }

  private static WeftException failure(Future<ControlPlane> joining) {
    return catchThrowableOfType(WeftException.class, () -> result(joining));
  }

  private static void assertForm(List<Future<ControlPlane>> ranks) {
    List<ControlPlane> jobs = ranks.stream().map(TestJobs::result).toList();
    jobs.forEach(ControlPlane::close);
    assertThat(jobs).allMatch(control -> control.jobId() == jobs.getFirst().jobId());
  }

  @Test
  void jobsFollowEachOtherOnOnePort() {
    List<Set<Long>> ids =
        inParallel(
            3,
            rank ->
                () -> {
                  Set<Long> seen = new HashSet<>();
                  for (int round = 0; round < 10; round++) {
                    try (ControlPlane control = ControlPlane.join(settings(rank, 3).build())) {
                      seen.add(control.jobId());
                    }
                  }
                  return seen;
                });
    assertThat(ids).allSatisfy(seen -> assertThat(seen).hasSize(10).isEqualTo(ids.getFirst()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"s3cret", "another"})
  void aSecondJobTakesThePortFromOneThatIsRunning(String token) {
    List<Future<ControlPlane>> first = List.of(joining(settings(0, 2)), joining(settings(1, 2)));
    first.forEach(TestJobs::result);
    Future<ControlPlane> early = joining(settings(1, 2).set("WEFT_TOKEN", token));
    assertForm(List.of(joining(settings(0, 2).set("WEFT_TOKEN", token)), early));
    assertForm(first);
  }

  @Test
  void aProcessThatComesAfterTheJobHasFormedIsToldSo() {
    List<Future<ControlPlane>> job = List.of(joining(settings(0, 2)), joining(settings(1, 2)));
    job.forEach(TestJobs::result);
    Map<String, String> variables = new HashMap<>(settings(1, 2).build().variables());
    variables.put("WEFT_TOKEN", "s3cret");
    assertThat(ChildJvm.of(JoiningRank.class).variables(variables).run().output())
        .contains("its job has already formed with 2 ranks");
    assertForm(job);
  }

  @Test
  void aRankThatHasLeftWaitsForTheNextJob() throws Exception {
    Future<ControlPlane> first = joining(settings(0, 2));
    result(joining(settings(1, 2))).close();
    try (ControlPlane zero = result(first)) {
      await("rank 0 has the goodbye", () -> zero.peerState(1) == PeerState.LEFT);
      assertThat(refusalOfRankOneOfAnotherProcess()).isEqualTo(EARLIER_JOB);
      assertThat(failure(joining(settings(1, 2).set("WEFT_JOIN_TIMEOUT", "3s"))))
          .hasMessageContainingAll("timed out", EARLIER_JOB);
    }
  }

  /** A real process would need a time limit, which a slow start of its JVM could use up. */
  private String refusalOfRankOneOfAnotherProcess() throws Exception {
    return Outsider.refusal(
        port.address(), "s3cret", new ConnectRequest.ToJoin(1, 2, "2", Member.PROCESS + 1));
  }

  @Test
  void aRankListensInTheRangeOrSaysThatItIsFull() {
    try (ReservedPort only = new ReservedPort()) {
      String range = Integer.toString(only.address().getPort());
      Future<ControlPlane> first = joining(settings(0, 2).set("WEFT_PORTS", range));
      assertThat(failure(joining(settings(1, 2).set("WEFT_PORTS", range))))
          .hasMessageContainingAll("no port of WEFT_PORTS=" + range, "a free port for every rank");
      Future<ControlPlane> second = joining(settings(1, 2));
      assertForm(List.of(first, second));
    }
  }

  @Test
  void aPortThatAnotherProgramAnswersAtIsReportedAtOnce() throws Exception {
    try (ServerSocket other = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String address = "127.0.0.1:" + other.getLocalPort();
      Future<ControlPlane> rank = joining(settings(1, 2).coordinator(address));
      try (Socket accepted = other.accept()) {
        accepted.getOutputStream().write("SSH-2.0\r\n".getBytes(StandardCharsets.US_ASCII));
        assertThat(failure(rank))
            .isNotInstanceOf(WeftTimeoutException.class)
            .hasMessageContainingAll(address + " from 127.0.0.1", "not Weft's protocol");
      }
    }
  }

  @Test
  void ranksMeetOverIpv6() {
    try (ReservedPort six = ipv6Port()) {
      assertForm(
          List.of(
              joining(settings(0, 2).coordinator(six.coordinator())),
              joining(settings(1, 2).coordinator(six.coordinator()))));
    }
  }

  private static ReservedPort ipv6Port() {
    try {
      return new ReservedPort("::1");
    } catch (UncheckedIOException | IllegalArgumentException e) {
      return abort("this host has no IPv6 loopback");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "WEFT_TOKEN, guess, WEFT_TOKEN differs",
    "WEFT_TOKEN, '', token comes from the file",
    "WEFT_ATTEMPT, 1, 'belongs to attempt \"1\", but this is attempt \"2\"'",
    "WEFT_WORLD_SIZE, 3, 'world size of 3, but rank 0 has 2'"
  })
  void anOutsiderIsToldWhyAndTheJobStillForms(String variable, String value, String reason) {
    Future<ControlPlane> first = joining(settings(0, 2));
    assertThat(failure(joining(settings(1, 2).set(variable, value)))).hasMessageContaining(reason);
    assertForm(List.of(first, joining(settings(1, 2))));
  }

  @Test
  void oneOfTwoClaimantsToARankIsRefused() {
    Future<ControlPlane> first = joining(settings(0, 3));
    Future<ControlPlane> one = joining(settings(1, 3));
    Future<ControlPlane> other = joining(settings(1, 3));
    await("one is refused", () -> one.isDone() || other.isDone());
    boolean oneLost = one.isDone();
    assertThat(failure(oneLost ? one : other)).hasMessageContaining("rank 1 has already joined");
    assertForm(List.of(first, oneLost ? other : one, joining(settings(2, 3))));
  }

  @Test
  void strayConnectionsDoNotKeepAJobFromForming() throws IOException {
    Future<ControlPlane> first = joining(settings(0, 2));
    List<Socket> open = new ArrayList<>();
    try {
      stray(open, new byte[0]);
      stray(open, new byte[] {0, 0});
      stray(open, new byte[] {0, 0, 0, 90, 1});
      assertDropped(stray(open, "GET / HTTP/1.1\r\n\r\n".getBytes(StandardCharsets.US_ASCII)));
      assertDropped(stray(open, ByteBuffer.allocate(4).putInt(Integer.MAX_VALUE).array()));
      assertDropped(stray(open, ByteBuffer.allocate(4).putInt(-1).array()));
      Random random = new Random(5);
      for (int i = 0; i < 50; i++) {
        byte[] noise = new byte[5 + random.nextInt(200)];
        random.nextBytes(noise);
        assertDropped(stray(open, ByteBuffer.wrap(noise).putInt(noise.length - 4).array()));
      }
      assertForm(List.of(first, joining(settings(1, 2))));
    } finally {
      for (Socket socket : open) {
        socket.close();
      }
    }
  }

  private Socket stray(List<Socket> open, byte[] bytes) throws IOException {
    await(
        "the coordinator listens",
        () -> {
          try {
            return open.add(new Socket(port.address().getAddress(), port.address().getPort()));
          } catch (IOException e) {
            return false;
          }
        });
    open.getLast().getOutputStream().write(bytes);
    return open.getLast();
  }

  private static void assertDropped(Socket stray) throws IOException {
    stray.setSoTimeout((int) (TestJobs.PATIENCE_SECONDS * 1000));
    try {
      assertThat(stray.getInputStream().readAllBytes())
          .hasSizeLessThan(FramedSocket.HANDSHAKE_LIMIT);
    } catch (SocketException reset) {
      assertThat(reset).hasMessageContaining("reset");
    }
  }

  @Test
  void aCoordinatorThatTimesOutListsWhoNeverJoined() {
    WeftException failure = failure(joining(settings(0, 3).set("WEFT_TIMEOUT", "100ms")));
    assertThat(failure).isInstanceOf(WeftTimeoutException.class);
    assertThat(failure).hasMessageContaining("ranks 1, 2 never joined");
    assertThat(failure.culprits()).containsExactly(1, 2);
  }

  @Test
  void anotherRankThatTimesOutLearnsWhoNeverJoined() {
    Future<ControlPlane> first = joining(settings(0, 4));
    // A try that ends before it has reached the coordinator can know nothing.
    await(
        "rank 2 reaches the coordinator in time",
        () -> {
          WeftException failure = failure(joining(settings(2, 4).set("WEFT_TIMEOUT", "300ms")));
          return failure.culprits().equals(List.of(1, 3))
              && failure.toString().contains("ranks 1, 3 never joined");
        });
    first.cancel(true);
  }

  @Test
  void withoutACoordinatorRankZeroIsNamed() {
    WeftException failure = failure(joining(settings(1, 2).set("WEFT_JOIN_TIMEOUT", "100ms")));
    assertThat(failure).hasMessageContainingAll("rank 0 never joined", port.coordinator());
    assertThat(failure.culprits()).containsExactly(0);
  }

  @Test
  void theCoordinatorsAddressIsNamedEvenBeforeItIsLookedUp() throws IOException {
    EventLoop loop = new EventLoop("test-search");
    try {
      var at = RendezvousAddress.At.parse("leader:29400", "WEFT_COORDINATOR");
      assertThat(new CoordinatorSearch(loop, at, null, null).report())
          .isEqualTo("leader:29400: the resolver has not answered");
    } finally {
      loop.stop();
    }
  }

  @Test
  void aBusyPortIsReported() throws IOException {
    try (ServerSocket taken =
        new ServerSocket(0, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}))) {
      assertThat(failure(joining(settings(0, 2).coordinator("127.0.0.1:" + taken.getLocalPort()))))
          .hasMessageContainingAll("cannot listen", "WEFT_COORDINATOR");
    }
  }

  @Test
  void anInterruptEndsTheWait() {
    Thread.currentThread().interrupt();
    assertThatThrownBy(() -> ControlPlane.join(settings(0, 2).build()))
        .isInstanceOf(GroupAbortedException.class);
    assertThat(Thread.interrupted()).isTrue();
  }

  @Test
  void aSideChannelIsUsedOnceAndMayGiveTheRanks() {
    AtomicInteger rounds = new AtomicInteger();
    List<Future<ControlPlane>> ranks = new ArrayList<>();
    for (Config config : TestJobs.configs(3, rank -> Map.of())) {
      SideChannel counted =
          mine -> {
            rounds.incrementAndGet();
            return config.sideChannel().orElseThrow().allGather(mine);
          };
      Map<String, String> loopback = Map.of("WEFT_ADDRESS", "127.0.0.1");
      ranks.add(joining(Config.builder().environment(loopback).sideChannel(counted)));
    }
    assertForm(ranks);
    assertThat(ranks.stream().map(rank -> result(rank).rank())).containsExactly(0, 1, 2);
    assertThat(rounds).hasValue(3);
  }

  @Test
  void aBrokenSideChannelIsReported() {
    Config.Builder settings = settings(0, 2).set("WEFT_ADDRESS", "127.0.0.1");
    assertThat(failure(joining(settings.sideChannel(List::of))))
        .hasMessageContaining("1 messages for a world size of 2");
    assertThat(failure(joining(settings.sideChannel(mine -> List.of(mine, mine)))))
        .hasMessageContaining("rank 0's message at position 1");
    Config.Builder unranked = Config.builder().environment(Map.of("WEFT_ADDRESS", "127.0.0.1"));
    assertThat(failure(joining(unranked.sideChannel(mine -> List.of(mine, mine)))))
        .hasMessageContaining("an earlier message again at position 1");
    SideChannel throwing =
        mine -> {
          throw new IOException("stage cancelled");
        };
    assertThat(failure(joining(settings.sideChannel(throwing))))
        .hasRootCauseMessage("stage cancelled");
  }

  @Test
  void tokensAreAlsoProvedBehindASideChannel() {
    List<Config> configs = TestJobs.configs(2, rank -> Map.of("WEFT_TOKEN", "token" + rank));
    List<Future<ControlPlane>> ranks =
        configs.stream().map(each -> joining(each.toBuilder())).toList();
    assertThat(ranks.stream().map(RendezvousTest::failure).toList())
        .doesNotContainNull()
        .allMatch(failure -> failure.toString().contains("WEFT_TOKEN differs"));
  }
}
