package dev.weft.internal.failure;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.Config;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.PeerLostException;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.status.JobLocator;
import dev.weft.internal.status.ObservedJob;
import dev.weft.testing.EmulatedFabric;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GrowthTest {
  /** A rank may take a fortieth of this to answer, before it is blamed for a broken link. */
  private static final Map<String, String> PATIENT = Map.of("WEFT_LIVENESS", "240s");

  @TempDir Path folder;

  private GrowingJob job(int size, String... settings) {
    Map<String, String> variables = new HashMap<>(PATIENT);
    for (int i = 0; i < settings.length; i += 2) {
      variables.put(settings[i], settings[i + 1]);
    }
    return new GrowingJob(folder, variables, Weft::join).start(size);
  }

  @ParameterizedTest
  @CsvSource({"shm, 0", "tcp, 0", "tcp, 1"})
  void everyRankCanBeReplacedWithTheSettingsThatItHad(String transport, String encrypt) {
    try (GrowingJob job = job(3, "WEFT_TRANSPORT", transport, "WEFT_ENCRYPT", encrypt)) {
      for (int rank = 0; rank < 3; rank++) {
        job.leave(rank);
        job.work(5);
        Future<Group> replacement = job.join(job.config(rank));
        job.admit(List.of(replacement));
        assertThat(GrowingJob.await(replacement).rank()).isEqualTo(rank);
        job.work(10);
      }
      assertThat(job.members.getFirst().transportTo(2)).isEqualTo(transport);
      assertThat(job.members)
          .allMatch(
              group -> group.metrics().failures().values().stream().allMatch(count -> count == 0));
      assertThat(folder.resolve("traces")).as("leaving is no failure").doesNotExist();
    }
  }

  @Test
  void aJobOfOneGrowsUpToTheLimitAndTheOthersGoOnWaiting() {
    try (GrowingJob job = job(1)) {
      Future<Group> first = job.join(job.extra());
      job.awaitNewcomers(1);
      List<Future<Group>> later = new ArrayList<>();
      IntStream.range(0, 9).forEach(_ -> later.add(job.join(job.extra())));
      job.awaitNewcomers(10);
      job.admit(List.of(first));
      job.work(3);
      job.admit(later);
      job.work(5);
      job.replaceGroups(group -> group.grow(Integer.MAX_VALUE));
      assertThat(job.members).allMatch(group -> group.size() == 11);
      job.work(3);
    }
  }

  @Test
  void aSurvivorTakesTheCoordinatorsPortOver() {
    try (GrowingJob job = job(3)) {
      job.leave(0);
      job.leave(1);
      Config.Builder withoutFile =
          job.config(2).set("WEFT_MEMBERS_FILE", folder.resolve("other").toString());
      job.admit(List.of(job.join(withoutFile)));
      job.work(3);
    }
  }

  @Test
  void aListOfAddressesLeadsToTheJob() throws IOException {
    try (GrowingJob job = job(2)) {
      List<String> lines = Files.readAllLines(folder.resolve("members"));
      job.leave(0);
      Map<String, String> only =
          Map.of(
              "WEFT_TOKEN",
              "s3cret",
              "WEFT_MEMBERS",
              " " + String.join(", ", lines.subList(1, 3)) + ",");
      job.admit(List.of(job.join(Config.builder().environment(only))));
      job.work(3);
    }
  }

  @Test
  void arenasAndCountersOutliveAnEpoch() {
    try (GrowingJob job = job(2);
        Arena arena = job.members.get(1).newArena()) {
      MemorySegment data = arena.allocate(JAVA_INT, 1 << 18);
      Group first = job.members.get(1);
      job.work(10);
      Metrics before = first.metrics();
      job.leave(0);
      job.admit(List.of(job.join(job.extra()), job.join(job.extra())));
      data.setAtIndex(JAVA_INT, 70_000, 42);
      List<Integer> sums =
          job.onAll(
              group -> {
                try (Arena own = group.newArena()) {
                  MemorySegment buffer = group.rank() == 0 ? data : own.allocate(data.byteSize());
                  group.allReduce(buffer, DType.I32, ReduceOp.SUM);
                  return buffer.getAtIndex(JAVA_INT, 70_000);
                }
              });
      assertThat(sums).containsExactly(42, 42, 42);
      Metrics after = first.metrics();
      assertThat(after.worldRank()).isZero();
      assertThat(after.operations().get("all_reduce").completed())
          .isEqualTo(before.operations().get("all_reduce").completed() + 1);
      assertThat(after.peers().get(0).sentBytes()).isEqualTo(before.peers().get(0).sentBytes());
      assertThat(after.peers().get(2).sentBytes()).isPositive();
    }
  }

  @Test
  void growingAFailedGroupShrinksItAndTheNewcomerComesNextTime() {
    try (GrowingJob job = job(3)) {
      job.members.getFirst().abort();
      job.members.removeFirst().close();
      Future<Group> replacement = job.join(job.config(0));
      job.awaitNewcomers(1);
      job.replaceGroups(group -> group.grow(3));
      assertThat(job.members).allMatch(group -> group.size() == 2);
      job.admit(List.of(replacement));
      job.work(3);
    }
  }

  @Test
  void eachEpochHasDumpsOfItsOwnAndOldOnesAreDeleted() throws IOException {
    try (GrowingJob job = job(2, "WEFT_TRACE_ENTRIES", "8")) {
      for (int epoch = 1; epoch <= 19; epoch++) {
        job.members.getFirst().abort();
        job.onAll(group -> catchThrowableOfType(WeftException.class, group::barrier));
        job.leave(1);
        job.admit(List.of(job.join(job.config(1))));
      }
      try (Stream<Path> files = Files.list(folder.resolve("traces"))) {
        assertThat(files.filter(file -> file.toString().endsWith("_rank_0.json"))).hasSize(17);
      }
    }
  }

  @Test
  void aNewcomerThatCannotEnterIsToldWhy() {
    try (GrowingJob job = job(2)) {
      assertThatThrownBy(() -> Weft.join(job.extra().token("other").build()))
          .isInstanceOf(WeftException.class)
          .hasMessageContaining("was refused")
          .hasMessageContaining("token");
      assertThatThrownBy(() -> Weft.join(job.extra().set("WEFT_ATTEMPT", "2").build()))
          .hasMessageContaining("WEFT_ATTEMPT");
      assertThatThrownBy(() -> Weft.join(job.extra().reproducible(true).build()))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining("WEFT_REPRODUCIBLE=1");
      assertThatThrownBy(() -> Weft.join(job.extra().set("WEFT_MEMBERS", "localhost").build()))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining("host:port");
      assertThatThrownBy(() -> Weft.join(job.extra().set("WEFT_JOIN_TIMEOUT", "200ms").build()))
          .isInstanceOf(WeftTimeoutException.class)
          .hasMessageContaining("WEFT_JOIN_TIMEOUT");
      job.work(3);

      while (job.members.stream().anyMatch(group -> group.newcomers() > 0)) {
        Thread.yield();
      }
      Future<Group> late = job.join(job.config(1));
      job.awaitNewcomers(1);
      job.members.forEach(Group::close);
      assertThatThrownBy(() -> GrowingJob.await(late))
          .isInstanceOf(PeerLostException.class)
          .hasMessageContaining("has ended");
    }
  }

  @Test
  void ranksThatMixInitAndJoinAreToldSo() {
    Function<Config, Group> mixed =
        config ->
            "0".equals(config.variables().get("WEFT_RANK")) ? Weft.init(config) : Weft.join(config);
    try (GrowingJob job = new GrowingJob(folder, Map.of("WEFT_WORLD_SIZE", "2"), mixed)) {
      for (Future<Group> rank : List.of(job.join(job.config(0)), job.join(job.config(1)))) {
        assertThatThrownBy(() -> GrowingJob.await(rank))
            .isInstanceOf(IllegalArgumentException.class)
            .hasMessageContaining("(with Weft.join)");
      }
    }
  }

  @Test
  void onlyTheWholeGroupOfAnElasticJobGrows() {
    Config alone = Config.builder().environment(Map.of()).build();
    try (Group fixed = Weft.init(alone);
        Group elastic = Weft.join(alone);
        Group part = elastic.split(0, 0)) {
      assertThat(fixed.newcomers()).isZero();
      assertThatThrownBy(() -> fixed.grow(2)).hasMessageContaining("Weft.join");
      assertThatThrownBy(() -> part.grow(2)).hasMessageContaining("split()");
      assertThatThrownBy(() -> elastic.grow(0)).isInstanceOf(IllegalArgumentException.class);
      try (Group same = elastic.grow(2)) {
        assertThat(same.size()).isEqualTo(1);
      }
    }
  }

  @Test
  void weftStatusFollowsAJobAsItGrows() throws Exception {
    try (GrowingJob job = job(2);
        JobLocator finder = new JobLocator(job.extra().build(), Duration.ofMinutes(1))) {
      ObservedJob watched =
          finder.at(Files.readAllLines(folder.resolve("members")).getLast(), "the address");
      String firstId = watched.id();
      job.leave(0);
      job.admit(List.of(job.join(job.config(0)), job.join(job.extra())));
      assertThat(watched.survey().ranks()).hasSize(3).allMatch(rank -> rank.snapshot() != null);
      assertThat(watched.id()).isNotEqualTo(firstId);
    }
  }

  @Test
  void aFileThatHoldsSomethingElseIsNotOverwritten() throws IOException {
    Path notes = Files.writeString(folder.resolve("members"), "my notes\n");
    try (GrowingJob job = job(2)) {
      job.work(1);
    }
    assertThat(notes).hasContent("my notes");
  }

  @ParameterizedTest
  @CsvSource({"RC, false", "UC, false", "UC, true"})
  void aReplacementGetsTheCablesOfItsRank(EmulatedFabric.Profile profile, boolean ring) {
    EmulatedFabric fabric =
        ring ? EmulatedFabric.ring(4, profile, 1) : EmulatedFabric.mesh(4, profile, 2);
    try (GrowingJob job = new GrowingJob(folder, PATIENT, fabric::joinElastic).start(4)) {
      job.leave(2);
      job.leave(0);
      for (int rank : new int[] {2, 0}) {
        job.admit(List.of(job.join(job.config(rank))));
        assertThat(job.onAll(GrowthTest::largeSum)).containsOnly(job.members.size());
        assertThat(job.members.get(1).transportTo(2)).isEqualTo("verbs");
      }
    }
  }

  @Test
  void aCutCableIsReplacedByTcp() {
    cutCable(EmulatedFabric.Profile.RC);
  }

  @Test
  @Tag("slow")
  void aCutCableThatUcDoesNotReportIsReplacedByTcp() {
    cutCable(EmulatedFabric.Profile.UC);
  }

  private void cutCable(EmulatedFabric.Profile profile) {
    EmulatedFabric fabric = EmulatedFabric.mesh(3, profile, 1);
    try (GrowingJob job = new GrowingJob(folder, PATIENT, fabric::joinElastic).start(3)) {
      job.onAll(GrowthTest::largeSum);
      fabric.unplug(0, 2);
      List<WeftException> failures =
          job.onAll(
              group ->
                  catchThrowableOfType(
                      WeftException.class,
                      () -> {
                        while (true) {
                          largeSum(group);
                        }
                      }));
      assertThat(failures).allMatch(failure -> failure.culprits().equals(List.of(0, 2)));
      job.replaceGroups(Group::shrink);
      job.work(20);
      assertThat(job.members.getFirst().transportTo(2)).isEqualTo("tcp");
      assertThat(job.members.getFirst().transportTo(1)).isEqualTo("verbs");

      job.leave(1);
      job.admit(List.of(job.join(job.config(1))));
      job.work(10);
    }
  }

  @Test
  void aCableThatFailsTwiceInARowIsReplacedByTcp() {
    EmulatedFabric fabric = EmulatedFabric.mesh(2, EmulatedFabric.Profile.RC, 1);
    try (GrowingJob job = new GrowingJob(folder, PATIENT, fabric::joinElastic).start(2)) {
      for (String transport : List.of("verbs", "tcp")) {
        job.onAll(GrowthTest::largeSum);
        fabric.dropMessage(0, 1, 0);
        job.onAll(
            group ->
                catchThrowableOfType(
                    WeftException.class,
                    () -> {
                      while (true) {
                        largeSum(group);
                      }
                    }));
        job.replaceGroups(Group::shrink);
        assertThat(job.members.getFirst().transportTo(1)).isEqualTo(transport);
      }
      job.work(5);
    }
  }

  private static int largeSum(Group group) {
    int[] data = new int[100_000];
    data[777] = 1;
    group.allReduce(data, ReduceOp.SUM);
    return data[777];
  }
}
