package dev.weft.internal.scaling;

import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.call.Operation;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.scaling.HostRanks.Rank;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Many ranks read each other's arenas with no link on which an owner could warn them. */
@EnabledOnOs(OS.LINUX)
class LendingTest {
  private static final int SIZE = 10;
  private static final long BYTES = 320 << 10;

  /** Rank 0 sends all its messages of a barrier before it must hear of this rank. */
  private static final int SLOW = 5;

  /** The last rank to which rank 0 sends in a barrier. */
  private static final int FARTHEST = 8;

  @ParameterizedTest
  @EnumSource(names = {"ALL_REDUCE", "REDUCE", "REDUCE_SCATTER"})
  void nobodyReturnsIfAnOwnerGivesUpBeforeItsInputHasBeenRead(Operation operation) {
    CompletableFuture<Void> resume = new CompletableFuture<>();
    Reducer slow = new CountingReducer(resume::join);
    try (HostRanks host = new HostRanks(SIZE, r -> r == SLOW ? slow : new CountingReducer())) {
      HostRanks.results(host.start(rank -> run(rank, new Call(Operation.SCATTER, BYTES, true))));
      Rank owner = host.ranks.getFirst();
      long before = sentToFarthest(owner);
      List<CompletableFuture<Throwable>> calls =
          host.start(rank -> run(rank, new Call(operation, BYTES, true))).stream()
              .map(call -> call.handle((done, e) -> e == null ? null : e.getCause()))
              .toList();
      // One barrier begins the call, and the next follows the reading.
      until(() -> sentToFarthest(owner) >= before + 2);
      owner.givesUp = true;
      calls.getFirst().join();
      resume.complete(null);
      assertThat(HostRanks.results(calls))
          .hasOnlyElementsOfTypes(Waiter.GaveUp.class, LinkException.class)
          .doesNotContainNull();
    }
  }

  private static long sentToFarthest(Rank rank) {
    return rank.executor.linkProgress().stream()
        .filter(link -> link.peer() == FARTHEST)
        .mapToLong(LinkProgress::posted)
        .sum();
  }

  private static boolean run(Rank rank, Call call) {
    MemorySegment memory = rank.arena.allocate(2 * BYTES);
    rank.executor.run(call.arguments(rank.number, SIZE, memory, memory.asSlice(BYTES)), 1);
    return true;
  }
}
