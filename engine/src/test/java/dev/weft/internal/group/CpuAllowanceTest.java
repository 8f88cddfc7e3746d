package dev.weft.internal.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.ControlGroups.CpuQuota;
import java.util.List;
import org.junit.jupiter.api.Test;

class CpuAllowanceTest {
  private static final CpuQuota POD = new CpuQuota("pod", 2_000_000);

  @Test
  void ranksThatAreBoundToOneCoreEachLackCoresOnlyIfTheyShareIt() {
    assertThat(CpuAllowance.lackCores(List.of(rank("1"), rank("100000000000000000")))).isFalse();
    assertThat(CpuAllowance.lackCores(List.of(rank("2"), rank("2")))).isTrue();
  }

  @Test
  void ranksShareTheQuotaOfTheirGroup() {
    CpuAllowance rank = rank("ff", POD);
    assertThat(CpuAllowance.lackTime(List.of(rank, rank, rank("ff")))).isFalse();
    assertThat(CpuAllowance.lackTime(List.of(rank, rank, rank))).isTrue();
  }

  @Test
  void containersWithACoreEachLackTimeOnlyUnderATighterParent() {
    CpuQuota a = new CpuQuota("a", 1_000_000);
    CpuQuota b = new CpuQuota("b", 1_000_000);
    CpuQuota c = new CpuQuota("c", 1_000_000);
    assertThat(CpuAllowance.lackTime(List.of(rank("f", a), rank("f", b), rank("f", c)))).isFalse();
    assertThat(
            CpuAllowance.lackTime(List.of(rank("f", a, POD), rank("f", b, POD), rank("f", c, POD))))
        .isTrue();
  }

  @Test
  void oneRankWithPartOfACoreLacksTime() {
    assertThat(CpuAllowance.lackTime(List.of(rank("ff", new CpuQuota("a", 500_000))))).isTrue();
  }

  /** As the other ranks receive it. */
  private static CpuAllowance rank(String cores, CpuQuota... quotas) {
    byte[] sent = new CpuAllowance(cores, List.of(quotas)).write(new MessageEncoder()).toBytes();
    return CpuAllowance.read(new MessageDecoder(sent));
  }
}
