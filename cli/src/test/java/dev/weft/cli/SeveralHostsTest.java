package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the options for several hosts do before any host is reached. */
class SeveralHostsTest {
  private static final String MEETING = "127.0.0.1:1";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          run --nnodes 2 --node-rank 2 -np 1 -- true   | --node-rank is "2"; give this host's number, from 0 to 1
          run --nnodes 2 --node-rank=-1 -np 1 -- true  | --node-rank is "-1"; give
          doctor --nnodes 2 --node-rank one -np 1      | --node-rank is "one"; give
          doctor --nnodes 2 --node-rank= -np 1         | --node-rank is ""; give
          perf barrier --nnodes 1:4 -np 1              | --nnodes is "1:4"; give the number of hosts
          run --nnodes 0 -np 1 -- true                 | --nnodes is "0"
          run --nnodes 2 -np 1 -- true                 | needs --node-rank
          run --node-rank 0 -np 1 -- true              | needs --nnodes
          doctor --nnodes 2 --node-rank 0              | need -np
          doctor --nnodes 2 --node-rank 0 -np 1        | needs WEFT_COORDINATOR
          perf reduce --nnodes 2 --node-rank 0 -np 2 -r 4 | from 0 to 3
          doctor --hosts localhost --nnodes 1          | give only one of
          doctor --hosts localhost --hostfile absent   | give only one of
          doctor --hostfile absent                     | absent: no such file
          doctor --hosts=-oBatchMode                   | "-oBatchMode" is not a host
          run --hosts localhost:2 --max-failures 2 -- true | give 0 to 1
          """)
  void badOptionsAreRefused(String command, String message) {
    Cli result = Cli.run(command.split(" ", -1));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).hasLineCount(1).contains(message);
  }

  @Test
  void aNodesRanksHaveTheirWorldRanksAndTheUsersToken() {
    Cli result =
        onSecondOfThreeNodes(
            Map.of("WEFT_COORDINATOR", MEETING, "WEFT_TOKEN", "mine"),
            "echo $WEFT_RANK $WEFT_WORLD_SIZE $WEFT_COORDINATOR $WEFT_TOKEN; [ $WEFT_RANK = 2 ]");
    assertThat(result.status()).isZero();
    assertThat(result.out().lines())
        .containsExactlyInAnyOrder("[2] 2 6 127.0.0.1:1 mine", "[3] 3 6 127.0.0.1:1 mine");
    assertThat(result.err()).isEqualTo("weft: rank 3 exited with status 1; the others go on\n");
  }

  @Test
  void aNodeAllOfWhoseRanksFailedDoesNotClaimSuccess() {
    assertThat(onSecondOfThreeNodes(Map.of("WEFT_COORDINATOR", MEETING), "false").status()).isOne();
  }

  @ParameterizedTest
  @CsvSource({
    "WEFT_COORDINATOR, alpha, WEFT_COORDINATOR is \"alpha\"; set it to host:port",
    "WEFT_WORLD_SIZE, 2, 'a job of 6 ranks, but WEFT_WORLD_SIZE=2'"
  })
  void aNodeRefusesSettingsThatCannotBeMeant(String name, String value, String message) {
    Cli result = onSecondOfThreeNodes(Map.of(name, value), "echo started");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).contains(message);
  }

  @Test
  void eachTaskOfAnotherLauncherMayNotStartAllHosts() {
    Map<String, String> task = Map.of("PMI_RANK", "0", "PMI_SIZE", "2");
    Cli result = Cli.fork(task, "doctor", "--hosts", "localhost:2");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("--hosts starts a whole job, but PMI_SIZE=2");
  }

  @Test
  void aMissingSshIsNamed(@TempDir Path empty) {
    Cli result = Cli.fork(Map.of("PATH", empty.toString()), "doctor", "--hosts", "me@localhost");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).contains("ssh, which is not on the PATH");
  }

  @Test
  void theResultsDoNotReplaceTheHostFile(@TempDir Path folder) throws IOException {
    String file = Files.writeString(folder.resolve("hosts"), "localhost\n").toString();
    assertThat(Cli.run("perf", "barrier", "--hostfile", file, "-J", file).err())
        .contains("would overwrite the input");
  }

  private static Cli onSecondOfThreeNodes(Map<String, String> variables, String script) {
    String command = "run,--nnodes=3,--node-rank=1,-np=2,--tag-output,--max-failures=4,--,sh,-c,";
    return Cli.fork(variables, (command + script).split(",", -1));
  }
}
