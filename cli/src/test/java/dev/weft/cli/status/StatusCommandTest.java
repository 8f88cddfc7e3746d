package dev.weft.cli.status;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.ReduceOp;
import dev.weft.cli.Cli;
import dev.weft.cli.Main;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.json.Json;
import dev.weft.testing.LocalRanks;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code weft status} on jobs whose ranks are threads of this JVM. */
class StatusCommandTest {
  @TempDir private Path folder;

  private LocalRanks ranks(int size) {
    return LocalRanks.of(size).with(config -> config.traceDir(folder.resolve("traces")));
  }

  /** Other jobs may run on this host, so each test asks for its own. */
  private String idOf(Group group) throws IOException {
    Path own = Files.createTempDirectory(folder, "id");
    group.dumpTrace(own, true);
    try (Stream<Path> files = Files.list(own)) {
      return files.findAny().orElseThrow().getFileName().toString().split("_", -1)[2];
    }
  }

  /** Asks until the output holds some texts, since the other ranks may still be on their way. */
  private static Cli statusWith(List<String> texts, String job, String... more) {
    List<String> args =
        new ArrayList<>(List.of("status", "--interval=0.1", "--wait=60", "--job", job));
    args.addAll(List.of(more));
    while (true) {
      Cli result = Cli.run(args.toArray(String[]::new));
      assertThat(result.status()).as(result.err()).isLessThan(2);
      if (texts.stream().allMatch(result.out()::contains)) {
        return result;
      }
    }
  }

  @Test
  void aWaitIsFollowedAcrossGroupsAndTheFetchedDumpsAgree() {
    ranks(3)
        .run(
            world -> {
              try (Group pair = world.split(world.rank() == 0 ? Group.NO_COLOR : 0, 0)) {
                if (world.rank() == 2) {
                  String job = idOf(world);
                  Path fetched = folder.resolve("my dumps");
                  Cli result =
                      statusWith(
                          List.of("Waiting: ranks 0, 1,", "#2 in group 0", "#1 in group 0.1c0"),
                          job,
                          "--dump",
                          fetched.toString());
                  assertThat(result.status()).isZero();
                  assertThat(result.out())
                      .contains("Late: rank 2 on ")
                      .containsPattern("\n0 .* waiting .* 1-2 .* barrier\\(\\) #2 in group 0\n")
                      .containsPattern(
                          "\n1 .* waiting .* 2 .*\\(1 x I64, SUM\\) #1 in group 0.1c0\n");
                  assertThat(result.err())
                      .contains(
                          "3 of 3 ranks; run: weft trace analyze '" + fetched + "' --job " + job);
                  assertThat(fetched.toFile().list()).hasSize(6);
                  assertThat(DumpSet.read(fetched, job).dumps())
                      .extracting(dump -> dump.calls().size())
                      .containsExactly(2, 2, 1);
                  assertThat(folder.resolve("traces")).doesNotExist();
                }
                if (pair != null) {
                  assertThat(pair.allReduce(1L, ReduceOp.SUM)).isEqualTo(2);
                }
                world.barrier();
              }
            });
  }

  @Test
  void aBusyJobShowsItsThroughputAndWatchEndsWithIt() throws Exception {
    CompletableFuture<String> id = new CompletableFuture<>();
    AtomicBoolean seen = new AtomicBoolean();
    StringWriter out =
        new StringWriter() {
          @Override
          public void flush() {
            seen.set(toString().matches("(?s).*\"bytes_per_second\":[1-9].*\n.*\n"));
          }
        };
    FutureTask<Integer> watch =
        new FutureTask<>(
            () ->
                Main.execute(
                    new PrintWriter(out, true),
                    new PrintWriter(out, true),
                    "status",
                    "--watch",
                    "--json",
                    "--interval=0.1",
                    "--wait=60",
                    "--job",
                    id.get()));
    new Thread(watch).start();
    CyclicBarrier idle = new CyclicBarrier(2);
    ranks(2)
        .run(
            world -> {
              world.barrier();
              id.complete(idOf(world));
              while (world.allReduce(seen.get() || watch.isDone() ? 1L : 0L, ReduceOp.MAX) == 0) {
                Thread.sleep(1);
              }
              // The last look decides the status, and a call that the system holds up looks stuck.
              idle.await();
              long looks = out.toString().lines().count();
              while (out.toString().lines().count() < looks + 2 && !watch.isDone()) {
                Thread.sleep(1);
              }
            });
    assertThat(watch.get()).as(out.toString()).isZero();
    List<String> lines = out.toString().lines().toList();
    assertThat(lines)
        .hasSizeGreaterThan(2)
        .allMatch(line -> Json.parse(line, "a line") instanceof Map);
    assertThat(lines.getLast()).contains("The job has ended.");
  }

  @Test
  void aFailureShowsUntilTheSurvivorsHaveShrunk() {
    CountDownLatch left = new CountDownLatch(1);
    ranks(3)
        .run(
            world -> {
              world.barrier();
              if (world.rank() == 1) {
                world.close();
                left.countDown();
                return;
              }
              assertThatThrownBy(world::barrier).isInstanceOf(PeerLostException.class);
              String job = idOf(world);
              if (world.rank() == 0) {
                // A rank answers until it has finished closing.
                left.await();
                Cli failed = statusWith(List.of(" shrinking "), job);
                assertThat(failed.status()).isOne();
                assertThat(failed.out())
                    .contains("A group has failed on ranks 0, 2: rank 1 ")
                    .containsPattern("\n2 .* shrinking +\\S+ +0 ");
              }
              try (Group survivors = world.shrink()) {
                survivors.barrier();
                if (world.rank() == 0) {
                  Cli result = statusWith(List.of("Waiting: rank 2,"), job);
                  assertThat(result.status()).isZero();
                  assertThat(result.out())
                      .contains("Late: rank 0", "No longer in any group: rank 1")
                      .containsPattern("\n1 .* left ");
                }
                survivors.barrier();
              }
            });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          status alpha               | the address is "alpha"; set it to host:port
          status --interval 0        | --interval is 0.0; give from 0.1 to 3600 seconds
          status --wait NaN          | --wait is NaN
          status --watch --dump here | leave out --watch
          """)
  void badUsageIsRefused(String command, String message) {
    Cli result = Cli.run(command.split(" ", -1));
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).hasLineCount(1).contains(message);
  }

  @Test
  void aPortAtWhichNoRankAnswersIsNamed() throws IOException {
    try (ServerSocket mute = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Cli result = Cli.run("status", "--wait=0.1", "127.0.0.1:" + mute.getLocalPort());
      assertThat(result.status()).isEqualTo(2);
      assertThat(result.err()).hasLineCount(1).contains("no rank answers at 127.0.0.1:");
    }
  }
}
