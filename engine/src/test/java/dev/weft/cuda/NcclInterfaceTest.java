package dev.weft.cuda;

import static dev.weft.DType.I64;
import static dev.weft.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.bindings.NativeTools;
import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.bindings.generated.nccl.ncclUniqueId;
import dev.weft.conformance.Conformance.Effort;
import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.device.NcclChoice;
import dev.weft.testsupport.ChildJvm;
import dev.weft.testsupport.ChildProcess;
import dev.weft.testsupport.HostPair;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Where NCCL listens, on a host that has one interface besides loopback. */
@Tag("system")
class NcclInterfaceTest {
  private static final String LOOPBACK = "127.0.0.1";
  private static final String CABLE = HostPair.address(0);

  private static HostPair hosts;

  @TempDir Path home;

  @BeforeAll
  static void makeHosts() throws IOException {
    assumeTrue(HostPair.isPossible(), HostPair.NEEDS);
    hosts = new HostPair();
    // NCCL passes over an interface until it is running, which Linux notes a little late.
    hosts.run(0, "until ip link show dev cable | grep -q 'state UP'; do sleep 0.05; done");
  }

  @AfterAll
  static void endHosts() {
    if (hosts != null) {
      hosts.close();
    }
  }

  @Test
  void theRealLibraryListensOnLoopbackOnlyForAJobThatDoes() {
    assertThat(realAddress(true, Map.of())).isEqualTo(LOOPBACK);
    assertThat(realAddress(false, Map.of())).isEqualTo(CABLE);
  }

  @Test
  void theUsersChoiceWins() throws IOException {
    assertThat(realAddress(true, Map.of("NCCL_SOCKET_IFNAME", "cable"))).isEqualTo(CABLE);
    Files.writeString(home.resolve(".nccl.conf"), "# Ours.\nNCCL_SOCKET_IFNAME=cable\n");
    assertThat(realAddress(true, Map.of())).isEqualTo(CABLE);
  }

  @Test
  void theFirstJobOfAJvmDecidesAndNoLaterOneHangsForIt() throws Exception {
    var doubles = NcclDoubleTest.environment(NcclDouble.build(home), Effort.SMOKE);
    assertThat(run(ChildJvm.of(Jobs.class, LOOPBACK, CABLE, LOOPBACK).variables(doubles)))
        .satisfiesExactly(
            first -> assertThat(first).isEqualTo("nccl"),
            wider -> assertThat(wider).contains("staged", "only on loopback", "NCCL_SOCKET_IFNAME"),
            last -> assertThat(last).isEqualTo("nccl"));
    assertThat(run(ChildJvm.of(Jobs.class, CABLE, LOOPBACK, CABLE).variables(doubles)))
        .containsExactly("nccl", "nccl", "nccl");
  }

  private String realAddress(boolean jobIsOnLoopback, Map<String, String> variables) {
    String library = NativeTools.nccl().toString();
    return run(ChildJvm.of(Listener.class, library, "" + jobIsOnLoopback).variables(variables))
        .getFirst();
  }

  private List<String> run(ChildJvm jvm) {
    ProcessBuilder builder = jvm.flags("-Duser.home=" + home).builder();
    builder.command().addAll(0, hosts.enter(0));
    return ChildProcess.run(builder).succeeded().lines().toList();
  }

  /** Prints the address of a new communicator's listener, for which NCCL needs no GPU. */
  static final class Listener {
    /** An id starts with a random number of 8 bytes, and a {@code sockaddr_in} follows. */
    private static final int ADDRESS_OFFSET = 12;

    private Listener() {}

    public static void main(String[] args) throws IOException {
      var settings = new NcclSettings(NcclSettings.Use.AUTO, Path.of(args[0]));
      var network =
          new NcclChoice.Network(false, false, false, false, Boolean.parseBoolean(args[1]));
      assertThat(NcclChoice.obstacle(settings, network)).isEmpty();
      MemorySegment id = ncclUniqueId.allocate(Arena.global());
      assertThat(Nccl.ncclGetUniqueId(id)).isEqualTo(Nccl.ncclSuccess());
      byte[] address = id.asSlice(ADDRESS_OFFSET, 4).toArray(JAVA_BYTE);
      System.out.println(InetAddress.getByAddress(address).getHostAddress());
    }
  }

  /** Runs one job of two hosts at each address, and prints the path of its call. */
  static final class Jobs {
    private Jobs() {}

    public static void main(String[] addresses) {
      for (String address : addresses) {
        Ranks.run(
            NcclRanks.apart(NcclRanks.auto(2)).with(config -> config.set("WEFT_ADDRESS", address)),
            rank -> {
              rank.world().allReduce(rank.deviceArena().allocate(8), I64, SUM);
              if (rank.number() == 0) {
                System.out.println(rank.gpu().lastPath());
              }
            });
      }
    }
  }
}
