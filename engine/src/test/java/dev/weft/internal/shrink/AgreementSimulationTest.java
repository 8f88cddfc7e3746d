package dev.weft.internal.shrink;

import static dev.weft.internal.shrink.AgreementSimulation.MILLISECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.shrink.AgreementSimulation.Member;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AgreementSimulationTest {
  private static final long SECOND = 1000 * MILLISECOND;
  private static final long NEXT_EPOCH = 2;

  private static AgreementSimulation shrinking(long seed) {
    AgreementSimulation group = new AgreementSimulation(2 + (int) (seed % 6), seed);
    group.members.forEach(m -> group.after(group.random.nextLong(SECOND / 2), m::callShrink));
    return group;
  }

  /** Messages are lost, late and repeated, links fail in one direction and heal, and ranks die. */
  private static AgreementSimulation hostile(long seed) {
    return hostile(shrinking(seed));
  }

  private static AgreementSimulation hostile(AgreementSimulation group) {
    Random random = group.random;
    int size = group.members.size();
    group.loss = 0.4 * random.nextDouble();
    group.repetition = 0.3 * random.nextDouble();
    group.longestDelay = MILLISECOND << random.nextInt(10);
    for (int cuts = random.nextInt(2 * size); cuts > 0; cuts--) {
      int from = random.nextInt(size);
      int to = (from + 1 + random.nextInt(size - 1)) % size;
      long at = random.nextLong(SECOND);
      group.after(at, () -> group.cut(from, to, true));
      group.after(at + random.nextLong(3 * SECOND), () -> group.cut(from, to, false));
    }
    for (int deaths = random.nextInt(size); deaths > 0; deaths--) {
      int victim = random.nextInt(size);
      group.after(random.nextLong(2 * SECOND), () -> group.kill(victim, _ -> random.nextBoolean()));
    }
    group.run();
    return group;
  }

  private static List<Successor> decisionsOfTheLiving(AgreementSimulation group) {
    return group.members.stream()
        .filter(m -> !m.dead)
        .map(m -> m.agreement.decision())
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  @Test
  void nothingThatTheNetworkDoesYieldsTwoGroups() {
    int agreed = 0;
    for (long seed = 0; seed < 3000; seed++) {
      AgreementSimulation group = hostile(seed);
      assertThat(decisionsOfTheLiving(group)).as("seed %d", seed).hasSizeLessThan(2);
      assertThat(group.members)
          .as("seed %d", seed)
          .allMatch(m -> m.dead || m.survivors != null || m.error != null);
      agreed += decisionsOfTheLiving(group).size();
    }
    assertThat(agreed).as("a protocol that never decides would be safe too").isGreaterThan(1500);
  }

  /**
   * Most members have set up the next epoch with newcomers. The others failed to, or only shrink.
   */
  private static AgreementSimulation growing(long seed) {
    AgreementSimulation group = shrinking(seed);
    for (Member member : group.members) {
      if (group.random.nextInt(12) > 0) {
        member.readiness = new Readiness(NEXT_EPOCH, List.of(), List.of());
      }
    }
    return group;
  }

  @Test
  void aJobNeverBothGrowsAndShrinks() {
    int grown = 0;
    int shrunk = 0;
    for (long seed = 0; seed < 3000; seed++) {
      AgreementSimulation group = hostile(growing(seed));
      List<Successor> decisions = decisionsOfTheLiving(group);
      assertThat(decisions).as("seed %d", seed).hasSizeLessThan(2);
      assertThat(group.members)
          .as("seed %d", seed)
          .allMatch(m -> m.dead || m.survivors != null || m.error != null);
      for (Successor decision : decisions) {
        if (decision.grows()) {
          assertThat(decision.survivors()).as("seed %d", seed).hasSameSizeAs(group.members);
          assertThat(group.members)
              .as("seed %d", seed)
              .allMatch(m -> m.readiness.epoch() == NEXT_EPOCH);
          grown++;
        } else {
          shrunk++;
        }
      }
    }
    assertThat(List.of(grown, shrunk)).as("both outcomes occur").allMatch(count -> count > 200);
  }

  @Test
  void aJobGrowsIfAllItsMembersAreReady() {
    for (long seed = 0; seed < 200; seed++) {
      AgreementSimulation group = growing(seed);
      group.loss = 0.1;
      group.run();
      boolean allReady = group.members.stream().allMatch(m -> m.readiness.epoch() == NEXT_EPOCH);
      assertThat(group.members).as("seed %d", seed).allMatch(m -> m.successor.grows() == allReady);
    }
  }

  @Test
  void theEndsOfACutCableBothStayAndThoseOfAnUnusableLinkDoNot() {
    for (long seed = 3; seed < 200; seed += 6) {
      AgreementSimulation group = shrinking(seed);
      group.members.get(1).readiness =
          new Readiness(Successor.SAME_EPOCH, List.of(0, 4), List.of());
      group.members.get(2).readiness = new Readiness(Successor.SAME_EPOCH, List.of(), List.of(4));
      group.run();
      assertThat(decisionsOfTheLiving(group))
          .as("seed %d", seed)
          .containsExactly(
              new Successor(
                  List.of(0, 1, 2, 3), Successor.SAME_EPOCH, List.of(new Successor.Cut(0, 1))));
    }
  }

  @Test
  void aSeedFixesTheRun() {
    for (long seed = 0; seed < 20; seed++) {
      assertThat(hostile(seed).random.nextLong()).isEqualTo(hostile(seed).random.nextLong());
    }
  }

  @Test
  void everyoneSurvivesLostAndRepeatedMessages() {
    for (long seed = 0; seed < 200; seed++) {
      AgreementSimulation group = shrinking(seed);
      group.loss = 0.1;
      group.repetition = 0.2;
      group.longestDelay = 20 * MILLISECOND;
      group.run();
      int size = group.members.size();
      assertThat(group.members)
          .as("seed %d", seed)
          .allMatch(m -> m.survivors != null && m.survivors.size() == size);
    }
  }

  @Test
  void onlyTheLargerSideOfAPartitionGoesOn() {
    for (long seed = 0; seed < 200; seed++) {
      AgreementSimulation group = shrinking(seed);
      int size = group.members.size();
      int border = 1 + group.random.nextInt(size - 1);
      for (int low = 0; low < border; low++) {
        for (int high = border; high < size; high++) {
          group.cut(low, high, true);
          group.cut(high, low, true);
        }
      }
      group.run();
      List<Integer> majority =
          (2 * border >= size ? IntStream.range(0, border) : IntStream.range(border, size))
              .boxed()
              .toList();
      for (Member member : group.members) {
        assertThat(member.survivors)
            .as("seed %d, rank %d", seed, member.rank)
            .isEqualTo(majority.contains(member.rank) ? majority : null);
      }
    }
  }

  @Test
  void theLastRankGoesOnOnlyWithProofOfEveryDeath() {
    for (long seed = 0; seed < 60; seed++) {
      AgreementSimulation group = shrinking(seed);
      Member last = group.members.getLast();
      boolean proven = group.random.nextBoolean();
      for (int rank = 0; rank < last.rank; rank++) {
        boolean witnessed = proven || rank > 0;
        group.kill(rank, _ -> witnessed);
      }
      group.run();
      assertThat(last.survivors).as("seed %d", seed).isEqualTo(proven ? List.of(last.rank) : null);
    }
  }
}
