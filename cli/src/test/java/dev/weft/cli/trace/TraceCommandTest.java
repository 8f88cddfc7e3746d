package dev.weft.cli.trace;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.CallMismatchException;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.Work;
import dev.weft.cli.Cli;
import dev.weft.internal.json.Json;
import dev.weft.testing.LocalRanks;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Real jobs, from the hang to the report. */
@Timeout(300)
class TraceCommandTest {
  private static final int RANKS = 3;

  @TempDir Path folder;
  private final CyclicBarrier outside = new CyclicBarrier(RANKS);

  private LocalRanks ranks() {
    // Only the ring of rank 0 wraps during the tour, and loses its first call.
    return LocalRanks.of(RANKS)
        .with(config -> config.traceDir(folder).timeout(Duration.ofMinutes(10)))
        .withEach((config, rank) -> config.set("WEFT_TRACE_ENTRIES", rank == 0 ? "14" : "99"));
  }

  private static MemorySegment bytes(long count) {
    return Arena.ofAuto().allocate(count, 8);
  }

  private static Work allReduce(Group group) {
    return group.allReduceAsync(bytes(64), DType.F32, ReduceOp.SUM);
  }

  /** Makes 12 collectives and some messages, all legal. */
  private static void tour(Group world) {
    int rank = world.rank();
    world.barrier();
    world.allReduce(List.of(bytes(8), bytes(16)), DType.BF16, ReduceOp.AVG);
    world.broadcast(bytes(8), 1);
    world.reduce(bytes(8), bytes(rank == 2 ? 8 : 0), DType.I32, ReduceOp.MAX, 2);
    world.gather(bytes(8), bytes(rank == 0 ? 24 : 0), 0);
    world.scatter(bytes(rank == 1 ? 24 : 0), bytes(8), 1);
    world.allGather(bytes(8), bytes(24));
    world.allGather(bytes(rank + 1), bytes(6), new long[] {1, 2, 3});
    world.reduceScatter(bytes(24), bytes(8), DType.I64, ReduceOp.SUM);
    world.reduceScatter(bytes(6), bytes(rank + 1), new long[] {1, 2, 3}, DType.U8, ReduceOp.SUM);
    world.allToAll(bytes(24), bytes(24));
    long[] shares = {rank + 1, rank + 1, rank + 1};
    world.allToAll(bytes(3 * shares[0]), shares, bytes(6), new long[] {1, 2, 3});
    world.sendRecv(bytes(8), (rank + 1) % RANKS, bytes(8), (rank + 2) % RANKS);
    if (rank == 0) {
      world.send(bytes(16), 2);
    } else if (rank == 2) {
      world.recv(bytes(16), 0);
    }
  }

  /** Leaves dumps of a job in which rank 1 has not come to the 13th collective. */
  private void hang(LocalRanks.Body dump) {
    ranks()
        .run(
            world -> {
              tour(world);
              Work early = world.rank() == 1 ? null : allReduce(world);
              outside.await();
              dump.run(world);
              outside.await();
              (early == null ? allReduce(world) : early).await();
            });
  }

  private Map<?, ?> analyze(int status) {
    Cli result = Cli.run("trace", "analyze", folder.toString(), "--json");
    assertThat(result.status()).as(result.toString()).isEqualTo(status);
    return (Map<?, ?>) Json.parse(result.out(), "stdout");
  }

  private static String gist(Map<?, ?> report) {
    return Stream.of("verdict", "culprits", "group", "collective_seq_id")
        .map(key -> String.valueOf(report.get(key)))
        .toList()
        .toString();
  }

  @Test
  void aDumpHoldsTheLabelAndTimeoutOfEachCall() throws IOException {
    LocalRanks.of(1)
        .with(config -> config.timeout(Duration.ofMinutes(10)))
        .run(
            world -> {
              Group view = world.labelled("größe \"1\"\n").withTimeout(Duration.ofSeconds(7));
              view.allReduce(bytes(3), DType.F8_E4M3, ReduceOp.AVG);
              world.allReduceAsync(bytes(3), DType.F8_E5M2, ReduceOp.MAX).await();
              world.dumpTrace(folder, false);
            });
    Path json;
    try (Stream<Path> files = Files.list(folder)) {
      json = files.filter(file -> file.toString().endsWith(".json")).findAny().orElseThrow();
    }
    List<?> entries =
        (List<?>) ((Map<?, ?>) Json.parse(Files.readString(json), "dump")).get("entries");
    assertThat(entries)
        .map(entry -> (Map<?, ?>) entry)
        .map(e -> tuple(e.get("weft_label"), e.get("timeout_ms"), e.get("input_dtypes")))
        .containsExactly(
            tuple("größe \"1\"\n", 7000L, List.of("Float8_e4m3fn")),
            tuple(null, 600_000L, List.of("Float8_e5m2")));
  }

  @Test
  void everyKindOfCallIsHealthy() {
    ranks()
        .run(
            world -> {
              tour(world);
              Group view =
                  world.labelled("step <1>\n").withTimeout(ChronoUnit.FOREVER.getDuration());
              view.reduceScatter(
                  List.of(bytes(6), bytes(3)),
                  List.of(bytes(2), bytes(1)),
                  DType.F8_E4M3,
                  ReduceOp.AVG);
              view.allGather(List.of(bytes(2), bytes(1)), List.of(bytes(6), bytes(3)));
              view.broadcast(List.of(bytes(2), bytes(1)), 1);
              world.allReduce(bytes(8), DType.U16, ReduceOp.BXOR);
              try (Group half = world.split(world.rank() % 2, -world.rank())) {
                half.allGatherBytes(new byte[world.rank()]);
                half.broadcastBytes(new byte[3], 0);
              }
              outside.await();
              world.dumpTrace(folder, false);
            });
    assertThat(gist(analyze(0))).isEqualTo("[healthy, [], null, null]");
  }

  @Test
  void aHangIsDumpedOnRequestAndShowsWhereTheCulpritIs() {
    hang(
        world -> {
          if (world.rank() == 0) {
            Cli result = Cli.run("trace", "dump", folder.toString(), "--active-only", "--wait=200");
            assertThat(result.out()).contains("3 of 3 ranks");
            assertThat(result.status()).isZero();
          }
        });
    assertThat(gist(analyze(1))).isEqualTo("[missing, [1], 0, 13]");
    assertThat(Cli.run("trace", "analyze", folder.toString()).out())
        .contains("Culprits: rank 1 on ", "Where rank 1 was:", "TraceCommandTest.java");
    assertThat(folder.resolve("weft_dump_request")).doesNotExist();
  }

  @Test
  void aMismatchSaysWhereItsDumpsAre() {
    ranks()
        .run(
            world -> {
              DType type = world.rank() == 0 ? DType.I32 : DType.F32;
              assertThatThrownBy(() -> world.allReduce(bytes(64), type, ReduceOp.SUM))
                  .isInstanceOf(CallMismatchException.class)
                  .hasMessageContaining("weft trace analyze " + folder);
              outside.await();
            });
    // The failure may reach a rank before its own call, and then two votes are a tie.
    assertThat(gist(analyze(1))).matches("\\[dtype_mismatch, \\[0(, [12])?], 0, 1]");
  }

  @Test
  @Tag("slow")
  void aRankThatIsBusyElsewhereDumpsOnATimeout() {
    LocalRanks.of(RANKS)
        .with(c -> c.traceDir(folder).timeout(Duration.ofSeconds(2)).set("WEFT_JOIN_TIMEOUT", "4m"))
        .run(
            world -> {
              outside.await();
              if (world.rank() == 0) {
                assertThatThrownBy(world::barrier).isInstanceOf(WeftException.class);
              }
              while (folder.toFile().list((_, name) -> name.endsWith(".json")).length < RANKS) {
                Thread.sleep(20);
              }
            });
    assertThat(gist(analyze(1))).isEqualTo("[missing, [1, 2], 0, 1]");
  }

  @Test
  void theTimelineHasATrackForEachRank() throws IOException {
    hang(world -> world.dumpTrace(folder, false));
    Cli result = Cli.run("trace", "timeline", folder.toString());
    Map<?, ?> trace = (Map<?, ?>) Json.parse(result.out(), "stdout");
    List<Map<?, ?>> events =
        ((List<?>) trace.get("traceEvents")).stream().<Map<?, ?>>map(Map.class::cast).toList();
    assertThat(events)
        .filteredOn(event -> event.get("name").equals("thread_name"))
        .extracting(event -> (Long) event.get("tid"))
        .containsExactly(0L, 1L, 2L);
    assertThat(events)
        .filteredOn(event -> event.get("name").equals("all_reduce (unfinished)"))
        .allMatch(event -> (Double) event.get("dur") > 0)
        .extracting(event -> (Long) event.get("pid"))
        .containsExactly(0L, 2L);

    Path file = folder.resolve("timeline.json");
    assertThat(Cli.run("trace", "timeline", folder.toString(), "-o", file.toString()).status())
        .isZero();
    assertThat(Files.readString(file)).isEqualTo(result.out());
  }

  @Test
  void anExportKeepsTheFaultAndOverwritesNothing(@TempDir Path exported) {
    hang(world -> world.dumpTrace(folder, false));
    assertThat(export(exported).status()).isZero();
    assertThat(exported.toFile().list()).hasSize(RANKS).contains("comm_lib_trace_rank_2");
    assertThat(export(exported))
        .extracting(Cli::status, again -> again.err().contains("is not empty"))
        .containsExactly(2, true);
    // In PyTorch's format, files as young as the last call are those of a job that runs.
    for (File file : exported.toFile().listFiles()) {
      assertThat(file.setLastModified(file.lastModified() + 10_000)).isTrue();
    }
    folder = exported;
    assertThat(gist(analyze(1))).isEqualTo("[missing, [1], 0, 13]");
  }

  @Test
  @Tag("slow")
  void torchfrtraceNamesTheSameRank(@TempDir Path exported) {
    Optional<Path> tool =
        Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
            .map(entry -> Path.of(entry, "torchfrtrace"))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(tool.isPresent(), "torchfrtrace is not on the PATH");
    hang(world -> world.dumpTrace(folder, false));
    export(exported);
    Cli result = Cli.finish(new ProcessBuilder(tool.orElseThrow().toString(), exported.toString()));
    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.err())
        .containsOnlyOnce("Not all ranks joining")
        .contains("sequence number: 13", "missing ranks: {1}")
        .doesNotContain("Culprit", "MISMATCH");
  }

  @Test
  void badInputIsOneLineAndStatusTwo() throws IOException {
    assertBadInput(folder.resolve("absent"), "does not exist");
    assertBadInput(folder, "holds no readable flight recorder dump");
    Path file = Files.writeString(folder.resolve("rank_0.json"), "{\"version\":");
    assertBadInput(folder, file + " was not used: line 1");
    assertBadInput(file, "is not a folder");
    assertThat(Cli.run("trace").status()).isEqualTo(2);
  }

  @Test
  void aRequestThatNobodyAnswersFails() {
    Cli result = Cli.run("trace", "dump", folder.toString(), "--wait=1");
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.err()).contains("no rank answered", "WEFT_TRACE_DIR");
  }

  private Cli export(Path target) {
    return Cli.run("trace", "export", folder.toString(), "-o", target.toString());
  }

  private static void assertBadInput(Path path, String reason) {
    Cli result = Cli.run("trace", "analyze", path.toString(), "--json");
    assertThat(result.status()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).hasLineCount(1).contains(reason);
  }
}
