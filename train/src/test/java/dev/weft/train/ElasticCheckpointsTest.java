package dev.weft.train;

import static dev.weft.train.ElasticThreads.awaitNewcomers;
import static dev.weft.train.ElasticThreads.crash;
import static dev.weft.train.ElasticThreads.failure;
import static dev.weft.train.ElasticThreads.result;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.testing.LocalRanks;
import dev.weft.train.ElasticThreads.Program;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ElasticCheckpointsTest {
  private static final long ELEMENTS = 150_001;

  @TempDir private Path folder;

  /** A save starts just before each step, so it is under way when that step changes the members. */
  @Test
  void everyCheckpointIsRightThoughRanksCrashJoinAndLeaveDuringSaves() throws IOException {
    Program<Long> program =
        (job, slot) -> {
          Ledger ledger = new Ledger(job, ELEMENTS, ELEMENTS);
          job.checkpoints(saves(), 1, 99)
              .run(
                  5,
                  (group, step) -> {
                    if (step == 1 && slot == 0) {
                      crash(job);
                    } else if (step == 2 && group.size() == 2) {
                      awaitNewcomers(group, 1);
                    } else if (step == 3 && slot == 1) {
                      job.leave();
                    }
                    ledger.step(group, step);
                  });
          return ledger.history();
        };
    long history;
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      List<Future<Long>> first = ranks.startAll(program);
      assertThat(failure(first.get(0))).isInstanceOf(IllegalStateException.class);
      history = result(ranks.start(3, program));
      assertThat(failure(first.get(1))).isInstanceOf(JobLeftException.class);
      assertThat(result(first.get(2))).isEqualTo(history);
    }
    assertThat(CheckpointFolder.names(saves())).allMatch(name -> name.matches("step-[\\d-]+"));
    assertThat(Checkpoints.in(saves()).steps()).contains(2L, 4L, 5L);

    // Each damaged checkpoint makes the next job resume from the one before it.
    for (long step : Checkpoints.in(saves()).steps().reversed()) {
      try (ElasticThreads ranks = new ElasticThreads(folder, 1 + (int) step % 2)) {
        List<Long> histories = ranks.runAll((job, _) -> resume(job, step));
        assertThat(histories).allMatch(each -> (each == history) == (step == 5));
      }
      for (String name : CheckpointFolder.names(saves())) {
        if (name.matches("step-0*" + step + "(-\\d+)?")) {
          Files.writeString(saves().resolve(name).resolve("index.json"), "{");
        }
      }
    }
  }

  /** Rank 0 makes the draft, and is lost after the save's two last calls, before it writes. */
  @Test
  void aSaveThatLosesAWriterIsMadeAgainBeforeTheNextIsDue() throws IOException {
    GroupFaults faults = new GroupFaults();
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      ranks.joiner = faults::join;
      List<Future<Object>> all =
          ranks.startAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                AtomicInteger calls = new AtomicInteger();
                faults.afterCall(
                    slot == 0,
                    _ -> job.step() == 3 && hasDraft() && calls.incrementAndGet() == 2,
                    () -> crash(job));
                job.checkpoints(saves(), 3)
                    .run(
                        5,
                        (group, step) -> {
                          awaitWriters();
                          ledger.step(group, step);
                        });
                return null;
              });
      assertThat(failure(all.get(0))).isInstanceOf(IllegalStateException.class);
      result(all.get(1));
    }
    assertThat(Checkpoints.in(saves()).steps()).containsExactly(3L, 5L);
  }

  private boolean hasDraft() {
    return saves().toFile().list((_, name) -> name.endsWith(".partial")).length > 0;
  }

  private static void awaitWriters() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().equals("weft-checkpoint")) {
        thread.join();
      }
    }
  }

  @Test
  void shardedStateFromACheckpointOfStepZeroSurvivesAFailureInThatStep() throws IOException {
    LocalRanks.of(1)
        .run(
            world -> {
              MemorySegment table = MemorySegment.ofArray(new long[] {7, 7});
              try (Checkpoints checkpoints = Checkpoints.in(saves())) {
                checkpoints.save(
                    world, 0, new CheckpointState().sharded("table", table, DType.I64, 0, 2));
              }
            });
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      List<List<Long>> all =
          ranks.runAll(
              (job, _) -> {
                ShardedState table = job.shardedState("table", DType.I64, 2);
                List<Long> seen = new ArrayList<>();
                job.onCommit(_ -> seen.add(table.local().get(JAVA_LONG, 0)));
                AtomicInteger tries = new AtomicInteger();
                job.checkpoints(saves(), 100)
                    .run(
                        1,
                        (_, _) -> {
                          if (tries.incrementAndGet() == 1) {
                            throw new IOException("only once");
                          }
                        });
                return seen;
              });
      assertThat(all).containsOnly(List.of(7L));
    }
  }

  @Test
  void aJobWithOtherStateIsRefusedByNameOnAllRanks() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 1)) {
      ranks.runAll((job, _) -> resume(job, 0));
    }
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      Program<Long> other =
          (job, _) -> {
            job.state("bias", 8);
            return resume(job, 0);
          };
      assertThat(ranks.startAll(other))
          .allSatisfy(
              rank ->
                  assertThat(failure(rank))
                      .isInstanceOf(CheckpointException.class)
                      .hasMessageContaining("it lacks 'bias' as U8 [8]"));
    }
  }

  /** Returns the history of a job that finds this step done. */
  private long resume(Elastic job, long step) {
    Ledger ledger = new Ledger(job, ELEMENTS, ELEMENTS);
    job.checkpoints(saves(), 100, 99).run(0, ledger::step);
    assertThat(job.step()).isEqualTo(step);
    ledger.check(step);
    return ledger.history();
  }

  private Path saves() {
    return folder.resolve("saves");
  }
}
