package dev.weft.internal.shrink;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QuorumTest {
  private static final List<Integer> FIVE = List.of(0, 1, 2, 3, 4);

  @Test
  void exactlyOneSideOfEveryPartitionMayGoOn() {
    for (int size = 1; size <= 9; size++) {
      List<Integer> members = IntStream.range(0, size).boxed().toList().reversed();
      for (int sides = 0; sides < 1 << size; sides++) {
        List<Integer> left = new ArrayList<>();
        List<Integer> right = new ArrayList<>();
        for (int member : members) {
          ((sides >> member) % 2 == 0 ? left : right).add(member);
        }
        assertThat(Quorum.suffices(left, members, member -> false))
            .isNotEqualTo(Quorum.suffices(right, members, member -> false));
      }
    }
  }

  @Test
  void aMinorityNeedsProofOfEveryOtherMember() {
    assertThat(Quorum.suffices(List.of(4), FIVE, member -> true)).isTrue();
    assertThat(Quorum.suffices(List.of(3, 4), FIVE, member -> member != 2)).isFalse();
  }

  @Test
  void aCutLinkCostsOneEndAndAnIsolatedRankOnlyItself() {
    assertThat(Quorum.connected(FIVE, Map.of(1, List.of(3), 3, List.of(1))))
        .containsExactly(0, 1, 2, 4);
    assertThat(Quorum.connected(FIVE, Map.of(0, List.of(1, 2, 3), 1, List.of(0), 2, List.of(0))))
        .containsExactly(1, 2, 3, 4);
  }
}
