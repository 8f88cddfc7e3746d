package dev.weft.internal.transport.verbs.ibv;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.config.IbverbsSettings;
import dev.weft.internal.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The choices of the libibverbs adapter that need no device. */
final class IbverbsTest {
  @Test
  void prefersTheGidThatReachesFarthest() {
    long linkLocal = 0xfe80L << 48;
    long ipv4 = 0xffff_c000_0201L;
    assertThat(
            List.of(
                IbverbsPort.score(linkLocal, 0, true),
                IbverbsPort.score(linkLocal, 5, false),
                IbverbsPort.score(0, ipv4, false),
                IbverbsPort.score(linkLocal, 5, true),
                IbverbsPort.score(0x2001_0db8L << 32, 5, true),
                IbverbsPort.score(0, ipv4, true)))
        .startsWith(0)
        .isSorted()
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @CsvSource({
    "TC, 256, 0 to 255",
    "SL, 16, 0 to 15",
    "TIMEOUT, 0, 1 to 31",
    "TIMEOUT, 4s, 1 to 31",
    "RETRY_CNT, 8, 0 to 7",
    "PKEY, -1, 0 to 65535",
    "PKEY, 0x8001, WEFT_VERBS_PKEY_VALUE",
    "PKEY_VALUE, 8001, 0x8001 to 0xffff",
    "PKEY_VALUE, 0x8000, 0x8001 to 0xffff",
    "PKEY_VALUE, 0x18001, 0x8001 to 0xffff",
    "PCI_RELAXED_ORDERING, 2, 1 or 0"
  })
  void aBadSettingIsRefusedWithItsValueAndTheRightForm(String name, String value, String form) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> settings(name, value))
        .withMessageContainingAll("WEFT_VERBS_" + name + " is \"" + value + "\"", form);
  }

  @Test
  void aPartitionIsNamedInOneWayOnly() {
    Settings both = new Settings(Map.of("WEFT_VERBS_PKEY", "0", "WEFT_VERBS_PKEY_VALUE", "0x1"));
    assertThatIllegalArgumentException()
        .isThrownBy(both::ibverbs)
        .withMessageContainingAll("WEFT_VERBS_PKEY is", "WEFT_VERBS_PKEY_VALUE");
  }

  @Test
  void aPartitionIsFoundByItsKeyOrIndex(@TempDir Path folder) throws IOException {
    List<String> keys = List.of("0x7fff", "0x0000", "0x0a01", "0x8a01");
    for (int index = 0; index < keys.size(); index++) {
      Files.writeString(folder.resolve(Integer.toString(index)), keys.get(index) + "\n");
    }
    PartitionTable table = new PartitionTable("mlx5_0", folder, keys.size());
    assertThat(table.choose(settings("PKEY", "2"))).isEqualTo(2);
    assertThat(table.choose(settings("PKEY_VALUE", "0XA01"))).isEqualTo(3);
    assertThat(table.choose(settings("PKEY_VALUE", "0xffff"))).isZero();
    assertThatThrownBy(() -> table.choose(settings("PKEY_VALUE", "0x8002")))
        .hasMessageContainingAll(
            "mlx5_0 has no partition key 0x8002",
            "0x7fff at index 0, 0x0a01 at index 2, 0x8a01 at index 3",
            "correct WEFT_VERBS_PKEY_VALUE");
    for (String index : List.of("1", "4")) {
      assertThatThrownBy(() -> table.choose(settings("PKEY", index)))
          .hasMessageContainingAll("no partition key at index " + index, "WEFT_VERBS_PKEY,");
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 60, 61, 3600})
  void theRetriesOfRcOutlastTheLivenessLimit(long seconds) {
    Duration liveness = Duration.ofSeconds(seconds);
    Duration oneTry = Duration.ofNanos(4096L << Retries.timeoutFor(liveness, 7));
    assertThat(oneTry.multipliedBy(7)).isGreaterThanOrEqualTo(liveness);
    assertThat(oneTry).isLessThan(liveness.dividedBy(3).plusSeconds(5));
  }

  private static IbverbsSettings settings(String name, String value) {
    return new Settings(Map.of("WEFT_VERBS_" + name, value)).ibverbs();
  }
}
