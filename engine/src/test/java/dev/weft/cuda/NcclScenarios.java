package dev.weft.cuda;

import static dev.weft.DType.BF16;
import static dev.weft.DType.F32;
import static dev.weft.DType.I64;
import static dev.weft.DType.U16;
import static dev.weft.DType.U8;
import static dev.weft.ReduceOp.AVG;
import static dev.weft.ReduceOp.MAX;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.cuda.NcclRanks.TRACES;
import static dev.weft.cuda.NcclRanks.apart;
import static dev.weft.cuda.NcclRanks.auto;
import static dev.weft.cuda.NcclRanks.required;
import static dev.weft.cuda.Ranks.filled;
import static dev.weft.cuda.Ranks.pattern;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.Work;
import dev.weft.cuda.Ranks.Rank;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.control.TestJobs;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.MeshShape;
import dev.weft.testing.LocalRanks;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Which path a call takes, and what it gives, on the double or on real GPUs. */
final class NcclScenarios {
  private static final int NAN = 0x7fc00000;

  @Scenario
  void eachCallTakesNcclOnlyIfAllRanksHaveDeviceMemory() {
    Ranks.run(
        auto(3),
        rank -> {
          assertThat(rank.gpu().lastPath()).isEqualTo("none");
          for (int onHost : new int[] {-1, 0, 2, -1, 1, 1, -1}) {
            MemorySegment data =
                rank.number() == onHost
                    ? MemorySegment.ofArray(filled(64, 1))
                    : rank.onDevice(filled(64, 1));
            rank.world().allReduce(data, I64, SUM);
            assertThat(rank.read(data)).isEqualTo(filled(64, 3));
            if (rank.number() != onHost) {
              assertThat(rank.gpu().lastPath()).startsWith(onHost < 0 ? "nccl" : "staged: ");
            }
          }
        });
  }

  @Scenario
  void ranksOnOneGpuAreStaged() {
    auto(1).run(_ -> {});
    LocalRanks.of(2)
        .run(
            world -> {
              try (CudaDevice gpu = CudaDevice.open(0)) {
                assertStaged(new Rank(world, gpu, gpu.newDeviceArena()), "use the same GPU");
              }
            });
  }

  @Scenario
  void oneRanksSettingOrLibraryStagesAll() {
    Ranks.run(
        auto(2).withEach((config, rank) -> config.set("WEFT_NCCL", rank == 1 ? "0" : "auto")),
        rank -> assertStaged(rank, "on rank 1, WEFT_NCCL is 0"));
    Ranks.run(
        auto(2)
            .withEach(
                (config, rank) -> {
                  if (rank == 0) {
                    config.set("WEFT_NCCL_LIBRARY", "/no/such/libnccl.so.2");
                  }
                }),
        rank -> assertStaged(rank, "correct WEFT_NCCL_LIBRARY"));
  }

  @Scenario
  void ncclNeverGetsAroundEncryptionOrPortsUnlessItIsRequired() {
    Ranks.run(
        apart(auto(2)).with(config -> config.set("WEFT_ENCRYPT", "1")),
        rank -> assertStaged(rank, "is encrypted"));
    Ranks.run(
        apart(auto(2)).with(config -> config.set("WEFT_PORTS", "20000-29999")),
        rank -> assertStaged(rank, "WEFT_PORTS"));
    Ranks.run(
        apart(required(2)).with(config -> config.set("WEFT_PORTS", "20000-29999")),
        rank -> {
          rank.world().allReduce(rank.deviceArena().allocate(8), I64, SUM);
          assertThat(rank.gpu().lastPath()).isEqualTo("nccl");
        });
  }

  @Scenario
  void aCallThatMustUseNcclAndCannotFailsWithTheReason() {
    for (boolean ownFault : new boolean[] {true, false}) {
      Ranks.run(
          required(2),
          rank -> {
            MemorySegment host = MemorySegment.ofArray(new long[1]);
            MemorySegment in = rank.number() == 0 ? rank.deviceArena().allocate(8) : host;
            assertThatExceptionOfType(WeftException.class)
                .isThrownBy(
                    () -> {
                      rank.world().allReduce(in, ownFault ? host : in, I64, SUM);
                      rank.world().barrier();
                    })
                .withMessageContainingAll(
                    "WEFT_NCCL is 1", ownFault ? "of this rank" : "of another rank");
          });
    }
  }

  @Scenario
  void narrowSumsAreRoundedOnceAndNanIsWeftsBetweenHosts() {
    Ranks.run(
        apart(required(3)),
        rank -> {
          // 1 + 256 + 1 in BF16, which is 256 if it is rounded at each step, from either end.
          short[] narrow = {(short) (rank.number() == 1 ? 0x4380 : 0x3f80)};
          MemorySegment data = rank.onDevice(MemorySegment.ofArray(narrow).toArray(JAVA_BYTE));
          rank.world().allReduce(data, BF16, SUM);
          assertThat(rank.read(data)).containsExactly(0x81, 0x43);

          float[] wide = {rank.number() == 1 ? Float.NaN : 1, Float.MIN_VALUE};
          for (var op : List.of(SUM, MAX, AVG)) {
            data = rank.onDevice(MemorySegment.ofArray(wide).toArray(JAVA_BYTE));
            rank.world().allReduce(data, F32, op);
            assertThat(MemorySegment.ofArray(rank.read(data)).toArray(JAVA_INT_UNALIGNED))
                .as(op.name())
                .containsExactly(NAN, op == SUM ? 3 : 1);
          }
        });
  }

  @Scenario
  void oneRanksBufferMayBeUnaligned() {
    Ranks.run(
        required(2),
        rank -> {
          MemorySegment data = rank.onDevice(filled(65, 1)).asSlice(rank.number(), 64);
          rank.world().allReduce(data, I64, SUM);
          assertThat(rank.read(data)).isEqualTo(filled(64, 2));
        });
  }

  @Scenario
  void longReductionsAreFoldedInShares() {
    int bytes = 300_006;
    byte[] sum = pattern(bytes, 0);
    byte[] other = pattern(bytes, 1);
    for (int i = 0; i < bytes; i++) {
      sum[i] = (byte) (sum[i] + other[i]);
    }
    Ranks.run(
        required(3),
        rank -> {
          byte[] own = rank.number() == 2 ? new byte[bytes] : pattern(bytes, rank.number());
          MemorySegment in = rank.onDevice(own);
          MemorySegment out = rank.deviceArena().allocate(bytes);
          rank.world().reduce(in, out, U16, SUM, 2);
          assertThat(rank.read(out)).isEqualTo(rank.number() == 2 ? sum : new byte[bytes]);
          rank.world().allReduce(in, U16, SUM);
          assertThat(rank.read(in)).isEqualTo(sum);
        });
  }

  @Scenario
  void aBucketMayHaveMoreBuffersThanFitOnTheStream() {
    int buffers = 1100;
    Ranks.run(
        required(2),
        rank -> {
          MemorySegment all = rank.onDevice(filled(2 * buffers, 1));
          List<MemorySegment> bucket = new ArrayList<>();
          for (int i = 0; i < buffers; i++) {
            bucket.add(all.asSlice(2L * i, 2));
          }
          rank.world().allReduce(bucket, U16, SUM);
          rank.world().allReduce(bucket, U8, SUM);
          assertThat(rank.read(all)).isEqualTo(filled(2 * buffers, 4));
        });
  }

  @Scenario
  void groupsThatRanksUseInDifferentOrdersDoNotDeadlock() {
    Ranks.run(
        required(3),
        rank -> {
          try (Group first = rank.world().split(0, 0);
              Group second = rank.world().split(0, -rank.number())) {
            List<Group> groups = List.of(rank.world(), first, second);
            MemorySegment data = rank.onDevice(filled(24, 1));
            for (int round = 0; round < 4; round++) {
              List<Work> works = new ArrayList<>();
              for (int i = 0; i < 3; i++) {
                int group = (i + rank.number()) % 3;
                works.add(groups.get(group).allReduceAsync(data.asSlice(8L * group, 8), U16, SUM));
              }
              works.forEach(Work::await);
            }
            assertThat(rank.read(data)).isEqualTo(filled(24, 81));
          }
        });
  }

  @Scenario
  void anUnansweredCallHoldsUpNoOtherGroup() {
    Ranks.run(
        required(2),
        rank -> {
          try (Group other = rank.world().split(0, 0)) {
            MemorySegment early = rank.onDevice(filled(8, 1));
            MemorySegment late = rank.onDevice(filled(8, 1));
            for (int round = 0; round < 2; round++) {
              Work work = rank.number() == 0 ? other.allReduceAsync(late, I64, SUM) : null;
              rank.world().allReduce(early, I64, SUM);
              (work == null ? other.allReduceAsync(late, I64, SUM) : work).await();
            }
            assertThat(rank.read(late)).isEqualTo(filled(8, 4)).isEqualTo(rank.read(early));
          }
        });
  }

  @Scenario
  void eachHalfOfASendRecvTakesItsOwnPath() {
    int bytes = 3 << 20;
    Ranks.run(
        auto(2),
        rank -> {
          Group world = rank.world();
          for (int round = 0; round < 4; round++) {
            boolean hostFirst = round % 2 == 0;
            if (rank.number() == 0) {
              MemorySegment out = rank.deviceArena().allocate(bytes);
              world.sendRecv(rank.onDevice(filled(bytes, round + 1)), 1, out, 1);
              assertThat(rank.read(out)).isEqualTo(filled(bytes, round + 1));
            } else {
              MemorySegment host = MemorySegment.ofArray(new byte[bytes]);
              MemorySegment device = rank.deviceArena().allocate(bytes);
              world.recv(hostFirst ? host : device, 0);
              rank.gpu().copy(hostFirst ? host : device, hostFirst ? device : host);
              world.send(hostFirst ? device : host, 0);
            }
          }
        });
  }

  @Scenario
  void aSenderOfHostMemoryMayHaveLeftAlready() {
    CountDownLatch closed = new CountDownLatch(1);
    Ranks.run(
        auto(2),
        rank -> {
          MemorySegment data = rank.onDevice(filled(8, 7 * rank.number()));
          try (Group pair = rank.world().split(0, 0)) {
            if (rank.number() == 1) {
              pair.send(MemorySegment.ofArray(filled(8, 1)), 0);
              pair.send(data, 0);
              pair.send(MemorySegment.ofArray(filled(8, 2)), 0);
            } else {
              pair.recv(data, 1);
              pair.recv(data, 1);
              assertThat(rank.gpu().lastPath()).isEqualTo("nccl");
              closed.await();
              pair.recv(data, 1);
              assertThat(rank.read(data)).isEqualTo(filled(8, 2));
            }
          } finally {
            closed.countDown();
          }
        });
  }

  @Scenario
  void aGroupOutlivesTheDevicesOfItsBuffers() {
    required(2)
        .run(
            world -> {
              for (int round = 0; round < 2; round++) {
                try (CudaDevice gpu = CudaDevice.open(world.rank())) {
                  Rank rank = new Rank(world, gpu, gpu.newDeviceArena());
                  MemorySegment data = rank.onDevice(filled(8, 1));
                  world.allReduce(data, U16, SUM);
                  assertThat(rank.read(data)).isEqualTo(filled(8, 2));
                }
              }
            });
  }

  @Scenario
  void eachAxisOfAMeshHasItsOwnCommunicators() {
    Ranks.run(
        required(4),
        rank -> {
          DeviceMesh mesh = DeviceMesh.of(rank.world(), MeshShape.of(2, 2).named("data", "model"));
          try (Group rows = mesh.group(rank.world(), "data");
              Group columns = mesh.group(rank.world(), "model")) {
            MemorySegment data = rank.onDevice(filled(8, 1 << rank.number()));
            rows.allReduce(data, U16, SUM);
            columns.allReduce(data, U16, SUM);
            assertThat(rank.read(data)).isEqualTo(filled(8, 15));
          }
        });
  }

  @Scenario
  void aJobThatGrowsGetsANewCommunicator() throws IOException {
    var unused = auto(3);
    try (ReservedPort port = new ReservedPort()) {
      Config.Builder job =
          Config.builder()
              .environment(System.getenv())
              .coordinator(port.coordinator())
              .token("s3cret")
              .liveness(Duration.ofHours(1))
              .set("WEFT_NCCL", "1")
              .set("WEFT_MEMBERS_FILE", Files.createTempDirectory(TRACES, "job") + "/members");
      Config extra = job.build();
      List<Config> first = List.of(job.worldSize(2).rank(0).build(), job.rank(1).build());
      CountDownLatch formed = new CountDownLatch(1);
      TestJobs.inParallel(
          3,
          number ->
              () -> {
                if (number == 2) {
                  formed.await();
                }
                try (Group joined = Weft.join(number == 2 ? extra : first.get(number));
                    CudaDevice gpu = CudaDevice.open(number)) {
                  formed.countDown();
                  assertSums(new Rank(joined, gpu, gpu.newDeviceArena()), number == 2 ? 3 : 2);
                  if (number < 2) {
                    TestJobs.await(
                        "the newcomer", () -> joined.allReduce(joined.newcomers(), MAX) > 0);
                    try (Group grown = joined.grow(3)) {
                      assertSums(new Rank(grown, gpu, gpu.newDeviceArena()), 3);
                    }
                  }
                }
                return number;
              });
    }
  }

  private static void assertSums(Rank rank, int size) {
    MemorySegment data = rank.onDevice(filled(8, 1));
    rank.world().allReduce(data, U16, SUM);
    assertThat(rank.read(data)).isEqualTo(filled(8, size));
  }

  /** A rank that was only told to stage the first call asks for the reason in a later one. */
  static void assertStaged(Rank rank, String reason) {
    MemorySegment data = rank.onDevice(filled(64, 1));
    for (int call = 0; call < 3; call++) {
      rank.world().allReduce(data, I64, SUM);
    }
    int size = rank.world().size();
    assertThat(rank.read(data)).isEqualTo(filled(64, size * size * size));
    assertThat(rank.gpu().lastPath()).startsWith("staged: ").contains(reason);
  }
}
