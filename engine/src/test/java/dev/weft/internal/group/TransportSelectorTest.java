package dev.weft.internal.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class TransportSelectorTest {
  /** Ranks 0 and 1 are on one host, and rank 2 is on another. */
  private static final LocalRanks TWO_HOSTS =
      LocalRanks.of(3).withEach((config, rank) -> config.set("WEFT_HOST_ID", "host" + rank / 2));

  @Test
  void eachPairGetsTheBestTransportThatConnectsIt() {
    List<String> toNextRank =
        TWO_HOSTS.call(
            world -> {
              assertThat(world.allReduce(1L, ReduceOp.SUM)).isEqualTo(3);
              return world.transportTo((world.rank() + 1) % 3);
            });
    assertThat(toNextRank).containsExactly("shm", "tcp", "tcp");
  }

  @Test
  void sharedMemoryAloneIsRefusedAcrossHosts() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TWO_HOSTS.with(config -> config.transport("shm")).run(Group::barrier))
        .withMessageContainingAll("rank 2 on", "shares no memory with rank 0");
  }

  @Test
  void ranksMustChooseTheSameTransports() {
    LocalRanks job =
        TWO_HOSTS.withEach((config, rank) -> config.transport(rank == 1 ? "tcp" : "auto"));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> job.run(Group::barrier))
        .withMessageContainingAll(
            "rank 0 has WEFT_TRANSPORT=auto", "rank 1 has WEFT_TRANSPORT=tcp");
  }
}
