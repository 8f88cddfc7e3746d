package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.internal.rendezvous.GroupPosition;
import dev.weft.internal.rendezvous.JoinMark.Standing;
import dev.weft.internal.rendezvous.JoinMark.State;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LauncherTest {
  /**
   * Both ranks join. Rank 1 fails, and rank 0 goes on once a replacement waits, which never joins.
   */
  private static final String WAITING_REPLACEMENT =
      """
      if [ $WEFT_RANK = 1 ] && [ -e failed ]; then touch waiting; exec sleep 3600; fi
      printf %s >"$WEFT_JOIN_MARK"
      if [ $WEFT_RANK = 1 ]; then touch failed; exit 1; fi
      until [ -e waiting ]; do sleep 0.05; done
      printf %s >"$WEFT_JOIN_MARK"
      """
          .formatted(
              new Standing(State.JOINED, new GroupPosition(1, 2), Set.of(0, 1)).encode(),
              new Standing(State.JOINED, new GroupPosition(1, 1), Set.of(0)).encode());

  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  @TempDir private Path folder;
  private int maxRestarts;

  @Test
  void ranksShareACoordinatorAndAFreshToken() throws Exception {
    String script = "echo $WEFT_RANK $WEFT_WORLD_SIZE $WEFT_COORDINATOR $WEFT_TOKEN";
    assertThat(run(3, false, 0, script)).isZero();
    List<String> lines = stdout().lines().sorted().toList();
    String shared = lines.getFirst().substring(1);
    assertThat(shared).matches(" 3 127\\.0\\.0\\.1:\\d+ [0-9a-f]{48}");
    assertThat(lines).containsExactly("0" + shared, "1" + shared, "2" + shared);
    out.reset();
    run(1, false, 0, script);
    assertThat(stdout()).doesNotContain(shared.substring(shared.length() - 48));
  }

  @Test
  void linesWrittenInPiecesStayWholeAndInOrder() throws Exception {
    String script =
        """
        i=0
        while [ $i -lt 50 ]; do
          printf '%s:' $WEFT_RANK; printf '%070000d' $i; printf '\\377\\r.\\r\\n'; i=$((i + 1))
        done
        """;
    assertThat(run(3, false, 0, script)).isZero();
    int[] next = new int[3];
    for (String line : stdout().split("(?<=\n)", 0)) {
      int rank = line.charAt(0) - '0';
      String number = Integer.toString(next[rank]++);
      String expected = rank + ":" + "0".repeat(70_000 - number.length()) + number + "\377\r.\r\n";
      assertThat(line.equals(expected)).as("line %s of rank %s", number, rank).isTrue();
    }
    assertThat(next).containsOnly(50);
  }

  @Test
  void anUnfinishedLineIsUnchangedAloneAndNeverJoinsAnother() throws Exception {
    run(1, false, 0, "printf end");
    assertThat(stdout()).isEqualTo("end");
    out.reset();
    run(2, false, 0, "printf end");
    assertThat(stdout()).isEqualTo("end\nend");
  }

  @Test
  void tagsMarkBothStreamsAndTheIncubatorWarningIsDropped() throws Exception {
    String warning = "echo 'WARNING: Using incubator modules: jdk.incubator.vector' >&2";
    run(2, true, 0, "echo out; echo err >&2; " + warning);
    assertThat(stdout().lines()).containsExactlyInAnyOrder("[0] out", "[1] out");
    assertThat(stderr().lines()).containsExactlyInAnyOrder("[0] err", "[1] err");
  }

  @Test
  void oneFailureEndsRanksThatIgnoreTermAndTheirChildren() throws Exception {
    String script =
        """
        if [ $WEFT_RANK = 0 ]; then trap '' TERM; sleep 3600 & echo $$; echo $!; touch ready; wait; fi
        until [ -e ready ]; do sleep 0.05; done
        exit 7
        """;
    assertThat(run(2, false, 0, script)).isEqualTo(7);
    assertThat(stderr()).contains("weft: rank 1 exited with status 7; ending the job");
    assertThat(stdout().lines()).hasSize(2).allSatisfy(Processes::awaitEnd);
  }

  @Test
  void toleratedFailuresLeaveTheOthersRunning() throws Exception {
    String script =
        """
        if [ $WEFT_RANK = 0 ]; then echo $$ >new; mv new pid; kill -9 $$; fi
        until [ -e pid ] && ! kill -0 $(cat pid) 2>/dev/null; do sleep 0.05; done
        echo survived
        """;
    assertThat(run(2, false, 1, script)).isZero();
    assertThat(stdout()).isEqualTo("survived\n");
    assertThat(stderr()).contains("rank 0 exited with status 137 (SIGKILL", "the others go on");
    assertThat(run(3, false, 1, "[ $WEFT_RANK = 2 ]")).isEqualTo(1);
  }

  @Test
  void aRankThatFailsAtOnceUsesTheRestartsUpAndEndsTheJob() throws Exception {
    maxRestarts = 3;
    assertThat(run(1, false, 0, "echo $WEFT_RANK $WEFT_COORDINATOR $WEFT_TOKEN; exit 7"))
        .isEqualTo(7);
    assertThat(stdout().lines())
        .hasSize(4)
        .containsOnly(stdout().lines().findFirst().orElseThrow());
    assertThat(stderr().lines())
        .hasSize(4)
        .endsWith(
            "weft: rank 0 exited with status 7; restarting (3 of 3)",
            "weft: rank 0 exited with status 7; --max-restarts allows no more; ending the job");
  }

  @Test
  void aReplacementIsEndedOnceTheJobHasFinished() throws Exception {
    maxRestarts = 1;
    assertThat(run(2, false, 0, WAITING_REPLACEMENT + "exit 0")).isZero();
    assertThat(stderr()).endsWith("the job has finished before rank 1 joined again\n");
  }

  @Test
  void aReplacementIsNotLeftWaitingForAJobThatCannotFormAgain() throws Exception {
    maxRestarts = 1;
    assertThat(run(2, false, 1, WAITING_REPLACEMENT + "exit 7")).isEqualTo(7);
    assertThat(stderr()).contains("no member is left");
  }

  @Test
  void outputThatCannotBeWrittenFailsTheJob() throws Exception {
    OutputStream full =
        new OutputStream() {
          @Override
          public void write(int value) throws IOException {
            throw new IOException("No space left on device");
          }
        };
    assertThatThrownBy(new Launcher(job(1, false, 0, "echo result"), full, err)::run)
        .hasMessageContaining("No space left on device");
  }

  @Test
  void rankZeroCanListenOnTheReservedPort() throws IOException {
    try (CoordinatorPort reserved = CoordinatorPort.onLoopback();
        ServerSocket coordinator = new ServerSocket()) {
      int port = reserved.number();
      coordinator.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), port));
      assertThat(coordinator.getLocalPort()).isEqualTo(port);
    }
  }

  private int run(int ranks, boolean tag, int maxFailures, String script) throws Exception {
    return new Launcher(job(ranks, tag, maxFailures, script), out, err).run();
  }

  private LaunchSpec job(int ranks, boolean tag, int maxFailures, String script) {
    List<String> command = List.of("sh", "-c", "cd \"$0\"\n" + script, folder.toString());
    return new LaunchSpec(
        command,
        ranks,
        Placement.alone(ranks),
        true,
        tag,
        new FailureLimits(maxRestarts, maxFailures, Duration.ZERO));
  }

  private String stdout() {
    return out.toString(ISO_8859_1);
  }

  private String stderr() {
    return err.toString(ISO_8859_1);
  }
}
