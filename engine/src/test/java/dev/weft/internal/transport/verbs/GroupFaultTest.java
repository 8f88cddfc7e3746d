package dev.weft.internal.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.EmulatedFabric.Profile;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.function.ObjIntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What users see of faults on the fabric. A timeout of ten minutes shows that none is needed. */
final class GroupFaultTest {
  private static final int COUNT = 20_000;

  enum Collective {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER;

    void run(Workload workload) {
      ObjIntConsumer<Workload> call =
          switch (this) {
            case ALL_REDUCE -> Workload::allReduce;
            case ALL_GATHER -> Workload::allGather;
            case REDUCE_SCATTER -> Workload::reduceScatter;
          };
      call.accept(workload, COUNT);
    }
  }

  @TempDir Path traces;

  @ParameterizedTest
  @CsvSource({
    "ALL_REDUCE, UC, 7",
    "ALL_GATHER, UC, 12",
    "REDUCE_SCATTER, UC, 0",
    "ALL_GATHER, RC, 9"
  })
  void aLostMessageNamesBothEnds(Collective collective, Profile profile, int nth) {
    EmulatedFabric fabric = EmulatedFabric.mesh(3, profile, 2);
    fabric.dropMessage(2, 1, nth);
    assertFailsThenRecovers(fabric, 3, collective, 1, 2);
  }

  @ParameterizedTest
  @CsvSource({"ALL_REDUCE, RC, 30", "ALL_GATHER, UC, 3", "REDUCE_SCATTER, RC, 41"})
  void aFailedCompletionNamesItsRank(Collective collective, Profile profile, int nth) {
    EmulatedFabric fabric = EmulatedFabric.ring(4, profile, 1);
    fabric.failCompletion(2, nth, 12);
    assertFailsThenRecovers(fabric, 4, collective, 2);
  }

  @ParameterizedTest
  @EnumSource
  void aRankThatNeverCallsIsNamed(Collective collective) {
    CyclicBarrier end = new CyclicBarrier(3);
    patient(
            EmulatedFabric.mesh(
                3, collective == Collective.ALL_GATHER ? Profile.RC : Profile.UC, 1))
        .with(config -> config.timeout(Duration.ofMillis(300)))
        .run(
            world -> {
              if (world.rank() != 1) {
                WeftException failure = repeatUntilFailure(world, collective);
                assertThat(failure).isInstanceOf(WeftTimeoutException.class);
                assertThat(failure.culprits()).contains(1);
              }
              end.await(2, TimeUnit.MINUTES);
            });
  }

  @Test
  void aPulledCableIsFoundAlthoughUcReportsNothing() {
    EmulatedFabric fabric = EmulatedFabric.mesh(2, Profile.UC, 1);
    CyclicBarrier started = new CyclicBarrier(2, () -> fabric.unplug(0, 1));
    CyclicBarrier end = new CyclicBarrier(2);
    patient(fabric)
        .run(
            world -> {
              world.barrier();
              started.await(2, TimeUnit.MINUTES);
              assertThat(repeatUntilFailure(world, Collective.ALL_REDUCE))
                  .isInstanceOf(PeerLostException.class)
                  .hasMessageContaining("is down");
              end.await(2, TimeUnit.MINUTES);
            });
  }

  private void assertFailsThenRecovers(
      EmulatedFabric fabric, int size, Collective collective, Integer... culprits) {
    CyclicBarrier allFailed = new CyclicBarrier(size);
    patient(fabric)
        .run(
            world -> {
              WeftException failure = repeatUntilFailure(world, collective);
              assertThat(failure).isInstanceOf(PeerLostException.class);
              assertThat(failure.culprits()).as("%s", failure).contains(culprits).hasSize(2);
              assertThat(failure).hasMessageFindingMatch("was in .*collective \\d+ in group 0");
              assertThat(fabric.pendingFaults()).isZero();
              allFailed.await(2, TimeUnit.MINUTES);
              try (Group again = world.shrink();
                  Arena arena = again.newArena()) {
                assertThat(again.size()).isEqualTo(size);
                collective.run(new Workload(again, arena, true));
              }
            });
  }

  private LocalRanks patient(EmulatedFabric fabric) {
    return fabric
        .ranks()
        .with(
            config ->
                config
                    .timeout(Duration.ofMinutes(10))
                    .liveness(Duration.ofHours(1))
                    .set("WEFT_JOIN_TIMEOUT", "10m")
                    .traceDir(traces));
  }

  /** Every call that returns is checked to be right. */
  private static WeftException repeatUntilFailure(Group world, Collective collective) {
    try (Arena arena = world.newArena()) {
      Workload workload = new Workload(world, arena, world.rank() % 2 == 0);
      WeftException failure =
          catchThrowableOfType(
              WeftException.class,
              () -> {
                for (int call = 0; call < 500; call++) {
                  collective.run(workload);
                }
              });
      assertThatThrownBy(world::barrier).hasMessageContaining("failed earlier");
      return Objects.requireNonNull(failure);
    }
  }
}
