package dev.weft.cli.launch;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.cli.launch.AgentProtocol.Ready;
import dev.weft.cli.launch.HostList.Allotment;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostListTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a,b                    |   | a 0+1, b 1+1
          a, b                   | 5 | a 0+3, b 3+2
          a,b,c                  | 2 | a 0+1, b 1+1
          a:4,b:4                | 6 | a 0+4, b 4+2
          a:1,b                  | 4 | a 0+1, b 1+3
          a:0,b:2                |   | b 0+2
          a,b,A                  |   | a 0+2, b 2+1
          me@a,you@a:2           |   | me@a 0+1, you@a 1+2
          fd00::1,me@[fd00::2]:2 |   | fd00::1 0+1, me@fd00::2 1+2
          here,a,here-too        |   | here 0+2, a 2+1
          """)
  void ranksAreDealt(String list, Integer ranks, String expected) {
    assertThat(describe(deal(list, ranks))).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "", "a,", "a,,b", "a b", "a;b", "a:", "a:x", "a:-1", "a:1025", "a:2:3", "@a", "me@", "-v",
        "me@-v", "-v@a", "$(id)", "n[1-4]", "[::g]", ".."
      })
  void aMalformedListIsRefusedWithTheRightForm(String list) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> HostList.parse(list))
        .withMessageContainingAll("--hosts is \"" + list + "\"", "[USER@]HOST[:SLOTS]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a:2,b:2 | 5 | from 1 to 4
          a:2,b:2 | 0 | from 1 to 4
          a:0     |   | have 0 slots
          a:0     | 1 | have 0 slots
          """)
  void ranksThatDoNotFitAreRefused(String list, Integer ranks, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> deal(list, ranks))
        .withMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({"localhost, true", "127.0.1.1, true", "me@localhost, false", "192.0.2.77, false"})
  void onlyOtherHostsAndOtherUsersNeedSsh(String host, boolean local) {
    assertThat(HostAddresses.isThisHost(HostEntry.parse(host))).isEqualTo(local);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a      | 192.0.2.1 | 127.0.0.1
          a,b    | 192.0.2.1 | 192.0.2.1
          a,b    | fd00::1   | [fd00::1]
          a,b    | 127.0.1.1 | a
          a,b    | fe80::1   | a
          a,b    | ''        | a
          here,b | 192.0.2.1 | here
          """)
  void theCoordinatorIsWhereSshReachedTheFirstHost(String list, String server, String expected) {
    List<Allotment> hosts = deal(list, null);
    Ready throughJumpHost = new Ready(1, "192.0.2.77", server);
    List<Ready> routes = hosts.stream().map(host -> throughJumpHost).toList();
    assertThat(HostAddresses.ofCoordinator(hosts, routes)).isEqualTo(expected);
  }

  private static List<Allotment> deal(String list, Integer ranks) {
    return HostList.deal(HostList.parse(list), ranks, host -> host.name().startsWith("here"));
  }

  static String describe(List<Allotment> allotments) {
    return allotments.stream()
        .map(each -> each.host().destination() + " " + each.firstRank() + "+" + each.ranks())
        .collect(joining(", "));
  }
}
