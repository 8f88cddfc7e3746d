package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static dev.weft.internal.failure.Ranks.fails;
import static dev.weft.internal.failure.Ranks.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShrinkTest {
  @TempDir Path traces;

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void survivorsGoOnAgainAndAgainAsTheFirstRankLeaves(String transport) {
    try (Ranks ranks = new Ranks(4, traces, transport)) {
      List<Group> groups = ranks.only(0, 1, 2, 3);
      for (int gone = 0; gone < 3; gone++) {
        groups.getFirst().close();
        List<Group> failed = groups.subList(1, groups.size());
        failed.forEach(group -> fails(group::barrier));
        groups = ranks.shrink(failed);
        failed.forEach(Group::close);
        List<Integer> expected = IntStream.range(gone + 1, 4).boxed().toList();
        assertThat(groups).allMatch(group -> group.worldRanks().equals(expected));
      }
    }
  }

  @Test
  void afterAnAbortEveryRankSurvives() {
    try (Ranks ranks = new Ranks(12, traces, "auto")) {
      ranks.get(3).abort();
      assertThat(ranks.shrink(ranks.only(IntStream.range(0, 12).toArray())))
          .allMatch(group -> group.size() == 12);
    }
  }

  @Test
  void aGroupOfOneShrinksToItself() {
    try (Ranks ranks = new Ranks(1, traces, "auto")) {
      assertThat(ranks.shrink(ranks.only(0)).getFirst().size()).isOne();
    }
  }

  @Test
  void aSubgroupKeepsItsOrder() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> reversed =
          inParallel(3, rank -> () -> ranks.own(ranks.get(rank).split(0, -rank)));
      reversed.get(1).close();
      assertThat(ranks.shrink(List.of(reversed.get(0), reversed.get(2))))
          .allMatch(group -> group.worldRanks().equals(List.of(2, 0)));
    }
  }

  @Test
  void shrinkWaitsForALiveRankUntilItComesOrGoes() {
    try (Ranks ranks = new Ranks(4, traces, "auto")) {
      Future<List<Group>> early = start(() -> ranks.shrink(ranks.only(1, 2)));
      fails(ranks.get(3)::barrier);
      ranks.get(0).close();
      assertThat(early).isNotDone();
      assertThat(ranks.shrink(ranks.only(3)).getFirst().worldRanks()).containsExactly(1, 2, 3);
      result(early);
    }
  }

  @Test
  void aRankHeldUpInAHealthySubgroupIsFreedToJoinTheShrink() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> parts = ranks.split(0, 0, 1);
      ranks.get(2).close();
      fails(ranks.get(1)::barrier);
      fails(ranks.get(0)::barrier);
      assertThat(inParallel(2, rank -> () -> parts.get(rank).allReduce(1L, ReduceOp.SUM)))
          .containsOnly(2L);
      Future<List<Group>> early = start(() -> ranks.shrink(ranks.only(1)));
      assertThat(fails(parts.get(0)::barrier).culprits()).containsExactly(2);
      assertThat(ranks.shrink(ranks.only(0)).getFirst().worldRanks()).containsExactly(0, 1);
      result(early);
    }
  }

  @Test
  void anAbortEndsAShrinkThatWaits() {
    try (Ranks ranks = new Ranks(2, traces, "auto")) {
      Future<WeftException> shrinking = start(() -> failureOf(ranks.get(0)::shrink));
      await(
          "the abort is noticed",
          () -> {
            ranks.get(0).abort();
            return shrinking.isDone();
          });
      assertThat(result(shrinking)).isInstanceOf(GroupAbortedException.class);
      assertThat(ranks.shrink(ranks.only(1)).getFirst().worldRanks()).containsExactly(1);
    }
  }

  /** Who gets in depends on timing here, so only the promises that always hold are checked. */
  @Test
  void ranksThatComeAndGoDuringShrinkNeverMakeTwoGroups() {
    Random random = new Random(3);
    for (int round = 0; round < 6; round++) {
      try (Ranks ranks = new Ranks(5, traces, rank -> Map.of(), Weft::init)) {
        ranks.get(0).abort();
        List<Future<List<Integer>>> outcomes = new ArrayList<>();
        for (Group world : ranks.only(0, 1, 2, 3, 4)) {
          outcomes.add(start(() -> survivorsOrNone(ranks, world)));
        }
        Group quitter = ranks.get(random.nextInt(5));
        Future<List<Integer>> quitting = outcomes.get(quitter.rank());
        await(
            "the quitter has given up or got through",
            () -> {
              quitter.abort();
              return quitting.isDone();
            });
        Set<List<Integer>> groups =
            outcomes.stream()
                .map(o -> result(o))
                .filter(g -> !g.isEmpty())
                .collect(Collectors.toSet());
        assertThat(groups).hasSize(1);
      }
    }
  }

  private static List<Integer> survivorsOrNone(Ranks ranks, Group world) {
    List<Integer> survivors = List.of();
    try {
      Group next = ranks.own(world.shrink());
      survivors = next.worldRanks();
      assertThat(next.allReduce(1L, ReduceOp.SUM)).isEqualTo(next.size());
    } catch (WeftException e) {
      assertThat(e.culprits()).isNotEmpty();
    }
    return survivors;
  }
}
