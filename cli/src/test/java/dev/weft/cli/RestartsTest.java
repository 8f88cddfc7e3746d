package dev.weft.cli;

import static dev.weft.cli.Cluster.ALPHA;
import static dev.weft.cli.Cluster.BETA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.testsupport.ChildProcess;
import dev.weft.testsupport.ChildProcess.Outcome;
import dev.weft.train.Checkpoints;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code weft run} with an elastic job whose ranks, launchers and hosts get signals. */
@Tag("system")
class RestartsTest {
  private static final String FUNCTIONS =
      """
      set -eE
      trap 'exit 99' ERR
      start() {
        weft run --jvm=-XX:TieredStopAtLevel=1 --jvm=-XX:+UseSerialGC --no-tag-output "$@" \\
          -cp '%s' %s $checkpoints &
        job=$!
      }
      field() { cut -d' ' -f$1 member$2 2>/dev/null; }
      pid() { field 2 $1; }
      parent() { field 3 $1; }
      pause() { kill -0 $job; sleep 0.05; }
      # members SIZE RANK...: waits until these ranks make steps in a group of that size.
      members() {
        for rank in "${@:2}"; do
          until [[ $(field 1 $rank) == "$1" ]]; do pause; done
        done
      }
      # replaced RANK PID: waits until another process makes that rank's steps.
      replaced() { while [[ $(pid $1) == "$2" ]]; do pause; done; }
      hit() { local old=$(pid $2); kill -$1 $old; replaced $2 $old; }
      end() { wait $job && exit || exit; }
      finish() { touch finish; end; }
      """
          .formatted(Path.of("target/test-classes").toAbsolutePath(), CountingRank.class.getName());

  private Cluster cluster;

  @BeforeEach
  void startCluster(@TempDir Path folder) throws IOException {
    cluster = new Cluster(folder);
  }

  @AfterEach
  void endCluster() {
    if (cluster != null) {
      cluster.close();
    }
  }

  @Test
  void ranksAreReplacedUntilTheLimitIsUsedUp() throws IOException {
    Outcome result =
        run(
            """
            start -np 2 --max-restarts 2
            members 2 0 1
            hit KILL 0
            hit TERM 1
            members 2 0 1
            kill -KILL $(pid 0)
            end
            """);
    assertThat(result.status()).as(result.errors()).isEqualTo(1);
    assertThat(messages(result))
        .satisfiesExactly(
            first -> assertThat(first).matches("rank 0 .*SIGKILL.*; restarting \\(1 of 2\\)"),
            next ->
                assertThat(next).isEqualTo("rank 1 left the job on SIGTERM; restarting (2 of 2)"),
            last -> assertThat(last).matches("rank 0 .* allows no more; ending the job"));
  }

  @Test
  void aRankThatDiesAfterTheLastStepFailsTheJob() throws IOException {
    Outcome result =
        run(
            """
            start -np 2 --max-restarts 2
            members 2 0 1
            touch busy0 finish
            while kill -0 $(pid 1) 2>/dev/null; do pause; done
            kill -KILL $(pid 0)
            end
            """);
    assertThat(result.status()).as(result.errors()).isEqualTo(1);
    assertThat(messages(result).getLast()).matches("rank 0 .*SIGKILL.* work may be left undone");
  }

  @Test
  void aHostThatIsLostAfterTheLastStepFailsTheJob() throws IOException {
    cluster.startSsh();
    Outcome result =
        run(
            """
            start --hosts beta,alpha --max-restarts 1
            members 2 0 1
            touch busy0 finish
            while kill -0 $(pid 1) 2>/dev/null; do pause; done
            ssh beta kill -KILL $(parent 0) $(pid 0)
            end
            """);
    assertThat(result.status()).as(result.errors()).isEqualTo(1);
    assertThat(messages(result).getLast()).matches(".* beta .*rank 0; .* work may be left undone");
  }

  @Test
  @Tag("slow")
  void aRankThatLeavesOnSigtermIsNoFailureAndNothingIsRepeated() throws IOException {
    Outcome result =
        run("start -np 3; members 3 0 1 2; kill -TERM $(pid 0); members 2 1 2; finish");
    assertThat(result.succeeded().lines())
        .containsExactlyInAnyOrder(
            "rank 1 of 2 began at 0 and repeated 0", "rank 2 of 2 began at 0 and repeated 0");
    assertThat(result.errors())
        .isEqualTo("weft: rank 0 left the job on SIGTERM; the others go on\n");
  }

  @Test
  void aJobResumesFromItsCheckpointAfterAllRanksAreKilledAndAfterTheCommandIsEnded()
      throws IOException {
    Outcome ended =
        run(
            """
            checkpoints=saved
            start -np 2 --max-restarts 2
            members 2 0 1
            until [[ $(ls saved | grep -c '^step-[0-9]*$') -ge 2 ]]; do pause; done
            old0=$(pid 0) old1=$(pid 1)
            kill -STOP $old0 $old1
            ls saved | sed -n 's/^step-0*\\([0-9]*\\)$/\\1/p' | tail -1
            kill -KILL $old0 $old1
            replaced 0 $old0; replaced 1 $old1
            kill -TERM $job
            end
            """);
    assertThat(ended.status()).as(ended.errors()).isEqualTo(143);
    assertThat(ended.errors()).doesNotContain("later checkpoint", "Exception");
    long saved = Checkpoints.in(cluster.folder().resolve("saved")).steps().getLast();
    assertThat(saved).isGreaterThanOrEqualTo(Long.parseLong(ended.output().strip()) + 3);
    assertThat(run("checkpoints=saved; start -np 1; finish").succeeded())
        .isEqualTo("rank 0 of 1 began at " + saved + " and repeated 0\n");
  }

  @Test
  void aHostThatIsLostIsLoggedInToAgain() throws IOException {
    cluster.startSsh();
    Outcome result =
        run(
            """
            start --hosts beta,alpha:2 --max-restarts 1
            members 3 0 1 2
            old=$(pid 0)
            ssh beta kill -KILL $(parent 0) $old
            replaced 0 $old
            members 3 0 1 2
            finish
            """);
    assertThat(result.succeeded().lines()).hasSize(3).allMatch(line -> line.contains(" of 3 "));
    assertThat(messages(result)).singleElement().asString().endsWith("rank 0; restarting (1 of 1)");
  }

  @Test
  @Tag("slow")
  void aHostThatIsPreemptedCostsOneRestartForEachRankAndThenLeavesForGood() throws IOException {
    cluster.startSsh();
    Outcome result =
        run(
            """
            start --hosts alpha,beta:2 --max-restarts 2
            members 3 0 1 2
            old1=$(pid 1) old2=$(pid 2)
            ssh beta kill -TERM $(parent 1)
            replaced 1 $old1; replaced 2 $old2
            members 3 0 1 2
            ssh beta kill -TERM $(parent 1)
            members 1 0
            finish
            """);
    assertThat(result.succeeded()).isEqualTo("rank 0 of 1 began at 0 and repeated 0\n");
    assertThat(messages(result)).hasSize(4).allMatch(line -> line.contains("left the job"));
  }

  @Test
  @Tag("slow")
  void theOthersGoOnWithoutAHostThatDoesNotComeBack() throws IOException {
    cluster.startSsh();
    Outcome result =
        run(
            """
            export WEFT_LIVENESS=8s
            start --hosts beta,alpha:2 --max-restarts 1 2>said
            members 3 0 1 2
            ip link set dev cable down
            until grep -q 'did not come back' said; do pause; done
            members 2 1 2
            finish
            """);
    assertThat(result.succeeded().lines()).hasSize(2).allMatch(line -> line.contains(" of 2 "));
  }

  @Test
  @Tag("slow")
  void sigtermToTheCommandLetsTheMembersOfAllHostsSave() throws IOException {
    cluster.startSsh();
    Outcome result =
        run("checkpoints=saved; start --hosts alpha,beta; members 2 0 1; kill -TERM $job; end");
    assertThat(result.status()).isEqualTo(143);
    assertThat(result.errors()).isEmpty();
    assertThat(cluster.folder().resolve("saved").toFile().list())
        .allMatch(name -> name.matches("step-[\\d-]+"));
    assertThat(Checkpoints.in(cluster.folder().resolve("saved")).steps().getLast())
        .isGreaterThanOrEqualTo(3);
  }

  @Test
  @Tag("slow")
  void withNnodesEachCommandReplacesItsOwnRanks() throws IOException {
    String start =
        """
        export WEFT_COORDINATOR=%s:29400 WEFT_TOKEN=secret
        start --nnodes 2 --node-rank %s -np 2 --max-restarts 1
        members 4 0 1 2 3
        """;
    String onBeta = "until [[ -e next ]]; do pause; done; hit KILL 3; members 4 0 1 2 3; finish";
    try (ChildProcess beta =
        cluster.start(BETA, FUNCTIONS + start.formatted(Cluster.address(ALPHA), 1) + onBeta)) {
      Outcome alpha =
          run(start.formatted(Cluster.address(ALPHA), 0) + "hit KILL 0; touch next; end");
      for (Outcome result : List.of(alpha, beta.await())) {
        assertThat(result.succeeded().lines()).hasSize(2).allMatch(line -> line.contains(" of 4 "));
        assertThat(messages(result)).singleElement().asString().endsWith("restarting (1 of 1)");
      }
    }
  }

  /**
   * The rank's own setsid kills the command, most times before that has passed the rank's id on.
   */
  @Test
  void aCommandThatIsKilledAsItStartsARankLeavesItNotBehind() throws IOException {
    cluster.require(
        ALPHA,
        """
        cat >setsid <<END
        #!/bin/sh
        case \\$* in *weft-keeper*) ;; *) echo \\$\\$ >rank; kill -KILL \\$PPID ;; esac
        exec $(command -v setsid) "\\$@"
        END
        install setsid "$INSTALLED/bin"
        weft run -np 1 -- sleep 3600 && exit 1
        while kill -0 "$(cat rank)"; do sleep 0.05; done
        """);
  }

  private Outcome run(String script) throws IOException {
    return cluster.run(ALPHA, FUNCTIONS + script);
  }

  private static List<String> messages(Outcome result) {
    return result
        .errors()
        .lines()
        .filter(l -> l.startsWith("weft: "))
        .map(l -> l.substring(6))
        .toList();
  }
}
