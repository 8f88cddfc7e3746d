package dev.weft.internal.transport.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.Group;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.EmulatedFabric.Profile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

final class EmulatedFabricTest {
  private static final int COUNT = 131_072;

  @ParameterizedTest
  @CsvSource({"RC, false", "UC, false", "RC, true", "UC, true"})
  void arenaMemoryIsNotStagedAndHeapMemoryIs(Profile profile, boolean ring) {
    EmulatedFabric fabric =
        ring ? EmulatedFabric.ring(4, profile, 2) : EmulatedFabric.mesh(4, profile, 2);
    fabric
        .ranks()
        .run(
            world -> {
              try (Arena arena = world.newArena()) {
                Workload zeroCopy = new Workload(world, arena, true);
                zeroCopy.allReduce(4 * COUNT);
                zeroCopy.allGather(COUNT);
                zeroCopy.broadcast(COUNT);
                zeroCopy.passAround(COUNT, 1);
                long direct = fabric.directBytes(world.rank());
                assertThat(direct).isGreaterThan(16L * 4 * COUNT);
                assertThat(fabric.stagedBytes(world.rank())).isZero();
                new Workload(world, arena, false).passAround(COUNT, 1);
                assertThat(fabric.stagedBytes(world.rank())).isEqualTo(2L * 4 * COUNT);
                assertThat(fabric.directBytes(world.rank())).isEqualTo(direct);
              }
            });
  }

  @Test
  void onARingMessagesReachOnlyNeighboursAndSaySo() {
    EmulatedFabric.ring(4, Profile.UC, 1)
        .ranks()
        .run(
            world -> {
              MemorySegment data = MemorySegment.ofArray(new byte[8]);
              int across = (world.rank() + 2) % 4;
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> world.send(data, across))
                  .withMessageContaining("neighbour");
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> world.recv(data, across))
                  .withMessageContaining("neighbour");
              world.barrier();
            });
  }

  @ParameterizedTest
  @EnumSource
  void manyGroupsShareTheQueuePairsFromManyThreads(Profile profile) {
    EmulatedFabric.mesh(2, profile, 1)
        .ranks()
        .run(
            world -> {
              List<CompletableFuture<Void>> running = new ArrayList<>();
              for (int count = 0; count < 12; count++) {
                Group group = world.split(0, 0);
                boolean inArena = count % 2 == 0;
                running.add(
                    CompletableFuture.runAsync(
                        () -> work(group, inArena), task -> Thread.ofPlatform().start(task)));
              }
              running.forEach(CompletableFuture::join);
            });
  }

  @Test
  void refusesWhatNoFabricHas() {
    EmulatedFabric ring = EmulatedFabric.ring(4, Profile.RC, 1);
    assertRefused(() -> EmulatedFabric.mesh(0, Profile.RC, 1), "at least 1 rank");
    assertRefused(() -> EmulatedFabric.mesh(2, Profile.RC, 5), "1 to 4 cables");
    assertRefused(() -> ring.dropMessage(0, 2, 0), "no cable");
    assertRefused(() -> ring.dropMessage(0, 1, -1), "counted from 0");
    assertRefused(() -> ring.failCompletion(4, 0, 12), "ranks 0 to 3");
    assertRefused(() -> ring.failCompletion(0, 0, 0), "above 0");
  }

  private static void work(Group group, boolean inArena) {
    try (group;
        Arena arena = group.newArena()) {
      new Workload(group, arena, inArena).everyCollective(70_001);
    }
  }

  private static void assertRefused(Runnable call, String words) {
    assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(words);
  }
}
