package dev.weft.internal.transport.verbs;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.weft.WeftException;
import dev.weft.internal.config.Settings;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.emulated.EmulatedNetwork;
import dev.weft.internal.transport.verbs.ByteCounts.Way;
import dev.weft.internal.transport.verbs.ibv.Ibverbs;
import dev.weft.internal.transport.verbs.setup.VerbsBootstrap;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class VerbsBootstrapTest {
  private static final String PAIR = "[[null, ['emu1a', 'emu1b']], [['emu0a', 'emu0b'], null]]";

  @TempDir Path folder;
  private EmulatedNetwork network = pair(false);
  private List<VerbsTransport> transports = List.of();
  private int lanes;

  @AfterEach
  void leavesNothingBehind() {
    transports.forEach(VerbsTransport::close);
    assertThat(network.violations()).isEmpty();
    assertThat(network.openObjects()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"WEFT_VERBS_MATRIX", "JACCL_IBV_DEVICES", "MLX_IBV_DEVICES"})
  void takesTheMatrixFromAnyOfItsVariables(String name) throws IOException {
    Map<String, String> variables = Map.of(name, file(PAIR));
    assertThat(new Settings(variables).namesRdmaDevices()).isTrue();
    start(2, rank -> variables);
    assertThat(transports).noneMatch(t -> t.prefersRing() || t.isReliable());
    transfer(0, 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"JACCL_RING", "MLX_JACCL_RING"})
  void theRingIsPreferredByPresenceOnAnyRank(String name) {
    network = new EmulatedNetwork(true).addSwitch(2, "mlx5_0");
    start(2, rank -> rank == 1 ? Map.of(name, "0") : Map.of());
    assertThat(transports).allMatch(VerbsTransport::prefersRing);
    Settings overruled = new Settings(Map.of(name, "1", "WEFT_VERBS_RING", "0"));
    assertThat(overruled.verbs().prefersRing()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void namesCrossedCables(boolean reliable) throws IOException {
    network = pair(reliable);
    Map<String, String> crossed = matrix(PAIR.replace("'emu0a', 'emu0b'", "'emu0b', 'emu0a'"));
    assertRefused(
        2, rank -> crossed, WeftException.class, "cell [0][1]", "emu1a", "emu0b", "crossed");
  }

  @Test
  void namesAnUnknownDevice() throws IOException {
    Map<String, String> typo = matrix(PAIR.replace("emu0b", "rdma_en9"));
    assertRefused(
        2, rank -> typo, IllegalArgumentException.class, "cell [1][0]", "rdma_en9", "emu0a, emu0b");
  }

  @Test
  void namesAPortThatIsDown() throws IOException {
    Map<String, String> variables = matrix(PAIR);
    network.setPlugged(0, 1, false);
    assertRefused(2, rank -> variables, WeftException.class, "cell [0][1]", "is down");
  }

  @Test
  void refusesAMatrixThatDoesNotFitTheJob() throws IOException {
    Map<String, String> both = matrix(PAIR);
    Map<String, String> one = matrix("[[null, 'emu1a'], ['emu0a', null]]");
    assertRefused(3, rank -> both, IllegalArgumentException.class, "2 rows", "3 ranks");
    assertRefused(
        2, rank -> rank == 0 ? both : one, IllegalArgumentException.class, "same device matrix");
  }

  @Test
  void refusesAProfileThatCannotBeHad() {
    IntFunction<Map<String, String>> split =
        rank -> Map.of("WEFT_VERBS_PROFILE", rank == 0 ? "rc" : "uc");
    assertRefused(2, split, IllegalArgumentException.class, "has no RC queue pairs");
    network = pair(true);
    assertRefused(2, split, IllegalArgumentException.class, "rank 0 insists", "rank 1 needs UC");
  }

  @Test
  void refusesABadListOfDevices() {
    assertRefused(
        2,
        rank -> Map.of("WEFT_VERBS_DEVICE", "a,,b"),
        IllegalArgumentException.class,
        "WEFT_VERBS_DEVICE is \"a,,b\"");
  }

  @Test
  void aLowMemoryLimitGivesTheRemedy() {
    network.limitMemory(64 << 10);
    assertRefused(2, rank -> Map.of(), WeftException.class, "65536 bytes", "ulimit -l unlimited");
  }

  @Test
  void anArenaBeyondTheMemoryLimitIsStaged() {
    start(2, rank -> Map.of());
    network.limitMemory(FramePool.BYTES + (512 << 10));
    transfer(0, 1);
    assertThat(transports.getFirst().byteCounts().bytes(Way.SENT_DIRECT)).isZero();
  }

  @Test
  void aSwitchNeedsNoMatrixAndUsesEveryNamedDevice() {
    network = new EmulatedNetwork(true).addSwitch(4, "a").addSwitch(4, "b");
    start(4, rank -> Map.of("WEFT_VERBS_DEVICE", " a:1, b"));
    transfer(0, 2);
    assertThat(network.bytesSent(0)).allMatch(bytes -> bytes > 100_000);
    assertThat(transports.get(2).byteCounts().bytes(Way.RECEIVED_DIRECT)).isEqualTo(300_000);
  }

  @Test
  void aPeerCanBeAddedToATransportThatIsInUse() {
    network = new EmulatedNetwork(true).addSwitch(3, "a");
    transports =
        StubPeers.onEach(
            StubPeers.job(3, rank -> Map.of()),
            peers -> new VerbsBootstrap(peers, network.fabricOf(peers.rank()), null).agree());
    transports.get(0).addPeer(1);
    transports.get(1).addPeer(0);
    transfer(0, 1);
    assertThat(transports.get(0).connects(0, 2)).isFalse();
    transports.get(0).addPeer(2);
    transports.get(2).addPeer(0);
    transfer(2, 0);
  }

  @Test
  void unreliableRanksOnASwitchKeepToTenQueuePairs() {
    network = new EmulatedNetwork(false).addSwitch(12, "a");
    assertRefused(12, rank -> Map.of(), IllegalArgumentException.class, "more than 10 peers");
    start(11, rank -> Map.of());
    for (int peer = 1; peer < 11; peer++) {
      transfer(0, peer);
    }
  }

  @Test
  void aHostWithoutRdmaSaysWhatIsMissing() {
    assumeFalse(Files.exists(Path.of("/sys/class/infiniband")), "this host may have a device");
    StubPeers alone = StubPeers.job(1, rank -> Map.of()).getFirst();
    assertThat(
            catchThrowable(
                () ->
                    TestTransports.verbs(
                        alone, new Ibverbs(alone.settings(), alone.liveness()), null)))
        .isInstanceOf(WeftException.class)
        .hasMessageFindingMatch("no RDMA device|install rdma-core");
  }

  private static EmulatedNetwork pair(boolean reliable) {
    return new EmulatedNetwork(reliable).wire(EmulatedNetwork.matrix(2, 2, false));
  }

  private String file(String json) throws IOException {
    Path file = Files.createTempFile(folder, "matrix", ".json");
    return Files.writeString(file, json.replace('\'', '"')).toString();
  }

  private Map<String, String> matrix(String json) throws IOException {
    return Map.of("JACCL_IBV_DEVICES", file(json));
  }

  private VerbsTransport startRank(StubPeers peers) {
    return TestTransports.verbs(peers, network.fabricOf(peers.rank()), null);
  }

  private void start(int size, IntFunction<Map<String, String>> variables) {
    transports = StubPeers.onEach(StubPeers.job(size, variables), this::startRank);
  }

  private void assertRefused(
      int size, IntFunction<Map<String, String>> variables, Class<?> type, String... words) {
    List<Optional<Throwable>> errors =
        StubPeers.onEach(
            StubPeers.job(size, variables),
            peers -> Optional.ofNullable(catchThrowable(() -> startRank(peers))));
    for (Optional<Throwable> error : errors) {
      assertThat(error.orElseThrow()).isInstanceOf(type).hasMessageContainingAll(words);
    }
  }

  private void transfer(int from, int to) {
    Lane lane = new Lane(lanes++, transports.size());
    List<Link> ends = new ArrayList<>();
    try (Arena arena = SharedArena.open()) {
      ends.add(transports.get(from).open(lane, to));
      ends.add(transports.get(to).open(lane, from));
      MemorySegment source = scramble(arena.allocate(300_000), 1);
      MemorySegment target = arena.allocate(300_000);
      complete(new Send(ends.get(0), 1, source, true), new Receive(ends.get(1), 1, target, 0));
      assertThat(target.mismatch(source)).isEqualTo(-1);
    } finally {
      ends.forEach(Link::close);
    }
  }
}
