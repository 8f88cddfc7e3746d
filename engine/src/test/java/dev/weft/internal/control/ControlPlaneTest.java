package dev.weft.internal.control;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Config;
import dev.weft.PeerLostException;
import dev.weft.internal.net.ByteStream;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.Topic;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ControlPlaneTest {
  private static final Topic TOPIC = new Topic("test", 7);

  @Test
  void noLauncherGivesAJobOfOne() {
    try (ControlPlane control = ControlPlane.join(Config.builder().environment(Map.of()).build())) {
      assertThat(control.size()).isOne();
      assertThat(control.allGather(new byte[] {4})).containsExactly(new byte[] {4});
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 7, 13, 64})
  void allGatherGivesEveryRanksBytesInOrder(int size) {
    gatherAndCountPeers(size);
  }

  @Test
  @Tag("slow")
  void hundredsOfRanksKeepFewConnections() {
    gatherAndCountPeers(Integer.getInteger("weft.ranks", 256));
  }

  private static void gatherAndCountPeers(int size) {
    try (TestJobs jobs = TestJobs.join(size, Map.of("WEFT_TOKEN", "s3cret"))) {
      for (List<byte[]> all : jobs.onEach(control -> control.allGather(bytesOf(control.rank())))) {
        assertThat(all).hasSize(size);
        for (int rank = 0; rank < size; rank++) {
          assertThat(all.get(rank)).isEqualTo(bytesOf(rank));
        }
      }
      int log = 32 - Integer.numberOfLeadingZeros(size);
      for (ControlPlane control : jobs.all()) {
        assertThat(control.jobId()).isEqualTo(jobs.get(0).jobId());
        assertThat(control.knownPeers()).hasSizeLessThanOrEqualTo(2 * log);
      }
    }
  }

  private static byte[] bytesOf(int rank) {
    byte[] bytes = new byte[rank % 50];
    Arrays.fill(bytes, (byte) rank);
    return bytes;
  }

  @Test
  void aDescriptionIsFetchedFromItsMemberAloneOncePublished() {
    try (TestJobs jobs = TestJobs.join(3)) {
      jobs.get(2).publish("early", new byte[] {7});
      assertThat(jobs.get(0).description(2, "early")).containsExactly(7);
      Future<byte[]> late = TestJobs.start(() -> jobs.get(0).description(2, "late"));
      assertThat(late).failsWithin(Duration.ofMillis(100));
      jobs.get(2).publish("late", new byte[] {8});
      assertThat(result(late)).containsExactly(8);
    }
  }

  @Test
  void sharedDescriptionsNeedNoFurtherConnectionAndOutliveTheirMember() {
    try (TestJobs jobs = TestJobs.join(12)) {
      jobs.onEach(
          control -> {
            control.publish("test", bytesOf(control.rank()));
            control.shareDescriptions();
            return true;
          });
      jobs.get(6).close();
      for (int rank = 0; rank < 12; rank++) {
        assertThat(jobs.get(0).description(rank, "test")).isEqualTo(bytesOf(rank));
      }
      assertThat(jobs.get(0).knownPeers()).doesNotContain(3, 6);
      assertThatThrownBy(() -> jobs.get(0).description(6, "never"))
          .isInstanceOfSatisfying(
              PeerLostException.class, e -> assertThat(e.culprits()).containsExactly(6));
    }
  }

  @Test
  void allGatherCarriesMegabytes() {
    byte[] large = new byte[1_500_000];
    Arrays.fill(large, (byte) 9);
    try (TestJobs jobs = TestJobs.join(4)) {
      for (List<byte[]> all : jobs.onEach(control -> control.allGather(large))) {
        assertThat(all).hasSize(4).allMatch(part -> Arrays.equals(part, large));
      }
    }
  }

  @Test
  void postsArriveInOrderWhenTwoRanksFirstConnectToEachOtherAtOnce() {
    try (TestJobs jobs = TestJobs.join(12)) {
      List<List<Integer>> received =
          jobs.onEach(
              control -> {
                int peer = (control.rank() + 6) % 12;
                for (int i = 0; i < 100; i++) {
                  control.post(peer, TOPIC, new byte[] {(byte) i});
                }
                List<Integer> got = new ArrayList<>();
                await(
                    "all posts arrive",
                    () -> {
                      for (byte[] next; (next = control.take(peer, TOPIC)) != null; ) {
                        got.add((int) next[0]);
                      }
                      return got.size() == 100;
                    });
                return got;
              });
      assertThat(received).allSatisfy(got -> assertThat(got).isSorted().doesNotHaveDuplicates());
    }
  }

  @Test
  void whatWasPostedBeforeLeavingArrives() {
    try (TestJobs jobs = TestJobs.join(2)) {
      jobs.get(1).post(0, TOPIC, new byte[] {1});
      jobs.get(1).close();
      await("rank 1 is gone", () -> jobs.get(0).peerState(1).isGone());
      assertThat(jobs.get(0).peerState(1)).isEqualTo(PeerState.LEFT);
      assertThat(jobs.get(0).take(1, TOPIC)).containsExactly(1);
    }
  }

  @Test
  void forgottenTopicsDropLaterMessages() {
    try (TestJobs jobs = TestJobs.join(2)) {
      Topic marker = new Topic("marker", 0);
      jobs.get(0).forget(1, TOPIC);
      jobs.get(1).post(0, TOPIC, new byte[] {1});
      jobs.get(1).post(0, marker, new byte[0]);
      await("the marker arrives", () -> jobs.get(0).take(1, marker) != null);
      assertThat(jobs.get(0).take(1, TOPIC)).isNull();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void connectJoinsTwoRanksOnceBothAsk(int first) throws IOException {
    try (TestJobs jobs = TestJobs.join(2, Map.of("WEFT_TOKEN", "s3cret"))) {
      CompletableFuture<DataConnection> early = jobs.get(first).connect(1 - first, TOPIC);
      jobs.onEach(control -> control.allGather(new byte[0]));
      assertThat(early).isNotDone();
      try (ByteStream late = result(jobs.get(1 - first).connect(first, TOPIC)).stream();
          ByteStream other = result(early).stream()) {
        ByteBuffer got = ByteBuffer.allocate(8);
        assertThat(other.read(got)).isZero();
        late.write(ByteBuffer.wrap(new byte[] {42}));
        late.shutdownOutput();
        while (other.read(got) >= 0) {
          Thread.yield();
        }
        assertThat(got.position()).isOne();
        assertThat(got.get(0)).isEqualTo((byte) 42);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void connectFailsWhenThePeerLeaves(int asker) {
    try (TestJobs jobs = TestJobs.join(2)) {
      CompletableFuture<DataConnection> future = jobs.get(asker).connect(1 - asker, TOPIC);
      jobs.get(1 - asker).close();
      await("the connection fails", future::isCompletedExceptionally);
    }
  }

  @Test
  void everyRankNamesTheOneThatLeftDuringStartUp() {
    try (TestJobs jobs = TestJobs.join(12)) {
      jobs.onEach(
          control -> {
            if (control.rank() != 5) {
              assertThatThrownBy(() -> control.allGather(new byte[1]))
                  .isInstanceOfSatisfying(
                      PeerLostException.class, e -> assertThat(e.culprits()).containsExactly(5));
            }
            if (control.rank() == 5) {
              control.close();
            }
            return true;
          });
    }
  }
}
