package dev.weft.cli;

import static dev.weft.cli.Cluster.ALPHA;
import static dev.weft.cli.Cluster.BETA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testsupport.ChildProcess.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code --hosts} and {@code --hostfile}, through a real sshd. */
@Tag("system")
class SshTest {
  /** Each rank and its child hold the rank's lock for as long as either lives. */
  private static final String START_IDLE_JOB =
      """
      cat >idle.sh <<'END'
      exec 9>lock$WEFT_RANK; flock 9
      trap 'echo told to stop; exit' TERM
      sleep 3600 &
      echo "$WEFT_TOKEN" >token$WEFT_RANK
      wait
      END
      set -m
      weft run --hosts alpha,beta -- sh idle.sh &
      until [[ -s token0 && -s token1 ]]; do kill -0 $! || exit; sleep 0.05; done
      """;

  private static final String AWAIT_RANKS_END = "flock lock0 true; flock lock1 true\n";

  private Cluster cluster;

  @BeforeEach
  void startCluster(@TempDir Path folder) throws IOException {
    cluster = new Cluster(folder);
    cluster.startSsh();
  }

  @AfterEach
  void endCluster() {
    if (cluster != null) {
      cluster.close();
    }
  }

  @Test
  void theDoctorMeasuresEveryLinkOfAHostFileWhoseFirstHostIsAnAlias() throws IOException {
    Files.writeString(cluster.folder().resolve("hosts"), "first slots=1\r\nbeta slots=2\r\n");
    // What a login script prints must stay out of the results.
    Files.writeString(cluster.folder().resolve(".bashrc"), "printf welcome\n");
    Outcome result = cluster.run(BETA, "weft doctor --hostfile hosts");
    assertThat(result.succeeded())
        .startsWith("ok")
        .containsPattern("0 - 1 +tcp")
        .containsPattern("0 - 2 +tcp")
        .containsPattern("1 - 2 +shm");
    assertThat(result.errors()).contains("[first] welcome\n");
  }

  @Test
  void argumentsSettingsAndInputArriveUnaltered() throws IOException {
    String script =
        """
        odd=$'it\\'s "$HOME" `id` \\\\ \\\\101 %s * ; ! gr\\303\\274n\\n\\ttwo\\n'
        head -c 300000 /dev/urandom >input
        cat >rank.sh <<'END'
        printf '%s\\0' "$@" "$WEFT_ATTEMPT" "$WEFT_ADDRESS" "$(hostname)" >got$WEFT_RANK
        cat >input$WEFT_RANK
        END
        WEFT_ATTEMPT=$odd WEFT_ADDRESS=192.0.2.1 \\
          weft run --hosts beta,alpha -- sh rank.sh "$odd" '' --hosts -np <input
        printf '%s\\0' "$odd" '' --hosts -np "$odd" '' beta | cmp - got0
        printf '%s\\0' "$odd" '' --hosts -np "$odd" 192.0.2.1 alpha | cmp - got1
        cmp input input0
        cmp /dev/null input1
        """;
    cluster.require(ALPHA, script);
  }

  @Test
  void failuresAreCountedOverAllHosts() throws IOException {
    String job = " --hosts alpha,beta:2 -- sh -c 'echo hello; [ $WEFT_RANK = 1 ] || exit 7'";
    Outcome tolerated = cluster.run(ALPHA, "weft run --max-failures 2" + job);
    assertThat(tolerated.succeeded().lines())
        .containsExactlyInAnyOrder("[0] hello", "[1] hello", "[2] hello");
    assertThat(tolerated.errors().lines())
        .containsExactlyInAnyOrder(
            "weft: rank 0 on alpha exited with status 7; the others go on",
            "weft: rank 2 on beta exited with status 7; the others go on");
    String endless = job.replace("|| exit 7", "&& exec sleep 3600; exit 7");
    Outcome fatal = cluster.run(ALPHA, "weft run --max-failures 1" + endless);
    assertThat(fatal.status()).isEqualTo(1);
    assertThat(fatal.errors()).containsOnlyOnce("the others go on").endsWith("ending the job\n");
  }

  @Test
  void theTokenIsOnNoCommandLineAndNoRankOutlivesAKilledCommand() throws IOException {
    String script =
        """
        cmp token0 token1 || exit
        grep -qx '[0-9a-f]\\{48\\}' token0 || exit
        cat /proc/[0-9]*/cmdline >seen
        ssh beta 'cat /proc/[0-9]*/cmdline' >>seen
        kill -KILL $!
        """;
    cluster
        .run(ALPHA, "export WEFT_LIVENESS=1h\n" + START_IDLE_JOB + script + AWAIT_RANKS_END)
        .succeeded();
    assertThat(cluster.folder().resolve("seen"))
        .content()
        .contains("ServerAliveInterval", "sshd", "idle.sh")
        .doesNotContain(Files.readString(cluster.folder().resolve("token0")).strip());
  }

  /** A terminal sends Ctrl-C to the whole group, which has ssh in it. */
  @ParameterizedTest
  @CsvSource({"kill -INT -- -$!, 130", "kill -TERM $!, 143"})
  void aSignalReachesEveryRankWhoseLastOutputStillArrives(String signal, int status)
      throws IOException {
    Outcome result = cluster.run(ALPHA, START_IDLE_JOB + signal + "; wait $!");
    assertThat(result.status()).as(result.errors()).isEqualTo(status);
    assertThat(result.output().lines())
        .containsExactlyInAnyOrder("[0] told to stop", "[1] told to stop");
  }

  @Test
  @Tag("slow")
  void bothSidesOfAPulledCableEndTheirRanks() throws IOException {
    String script = "ip link set dev cable down; wait $!; echo status $?\n" + AWAIT_RANKS_END;
    Outcome result = cluster.run(ALPHA, "export WEFT_LIVENESS=12s\n" + START_IDLE_JOB + script);
    assertThat(result.succeeded()).endsWith("status 1\n");
    assertThat(result.errors())
        .contains("the ssh session with beta was cut off, which ends rank 1");
  }

  @Test
  void aHostThatCannotTakePartIsNamedAndNoRankStarts() throws IOException {
    String job = "weft run --hostfile hosts -- touch started";
    Outcome refused = cluster.run(ALPHA, "printf 'alpha\\nbeta port=23' >hosts; " + job);
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.errors())
        .containsPattern("\\[beta] ssh: .*refused")
        .contains("ssh could not log in to beta; make 'ssh -p 23 beta true' work");

    Outcome absent = cluster.run(ALPHA, "weft run --hosts beta -- ./absent");
    assertThat(absent.status()).isEqualTo(2);
    assertThat(absent.errors())
        .contains("[beta] weft run: cannot run ./absent", "ended on beta with status 2");

    cluster.require(BETA, "mount -t tmpfs none \"$INSTALLED/bin\"");
    Outcome missing = cluster.run(ALPHA, "printf 'alpha\\nbeta' >hosts; " + job);
    assertThat(missing.status()).isEqualTo(2);
    assertThat(missing.errors()).contains("weft was not found on beta; install it there as /");
    assertThat(cluster.folder().resolve("started")).doesNotExist();
  }
}
