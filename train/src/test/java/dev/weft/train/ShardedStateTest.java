package dev.weft.train;

import static dev.weft.train.ElasticThreads.awaitNewcomers;
import static dev.weft.train.ElasticThreads.crash;
import static dev.weft.train.ElasticThreads.failure;
import static dev.weft.train.ElasticThreads.meet;
import static dev.weft.train.ElasticThreads.result;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.Weft;
import dev.weft.train.ElasticThreads.Program;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShardedStateTest {
  @TempDir Path folder;

  @Test
  void theFirstCopyIsOnAnotherHostAndNoRankKeepsTwoOfAPart() {
    Random random = new Random(1);
    for (int trial = 0; trial < 500; trial++) {
      int size = random.nextInt(1, 12);
      List<Integer> hosts = random.ints(size, 0, random.nextInt(1, 4)).boxed().toList();
      int copies = random.nextInt(4);
      ShardPlacement placement =
          new ShardPlacement(hosts, IntStream.range(0, size).boxed().toList(), copies);
      assertThat(placement.copies()).isEqualTo(Math.min(copies, size - 1));
      for (int rank = 0; rank < size; rank++) {
        List<Integer> holders = new ArrayList<>(List.of(rank));
        for (int copy = 0; copy < placement.copies(); copy++) {
          holders.add(placement.keeper(copy, rank));
        }
        assertThat(holders).doesNotHaveDuplicates();
        if (placement.copies() > 0 && Set.copyOf(hosts).size() > 1) {
          assertThat(hosts.get(holders.get(1))).as("%s", hosts).isNotEqualTo(hosts.get(rank));
        }
      }
    }
  }

  /** Each part takes several rounds to move. */
  @Test
  void itSurvivesAWholeHost() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 4)) {
      ranks.joiner =
          config -> {
            String host = "host" + Integer.parseInt(config.variables().get("WEFT_RANK")) / 2;
            return Weft.join(config.toBuilder().set("WEFT_HOST_ID", host).build());
          };
      List<Future<Long>> all = ranks.startAll(losing(Set.of(0, 1), 4_400_003, _ -> {}));
      assertThat(result(all.get(2))).isEqualTo(result(all.get(3)));
    }
  }

  @Test
  void twoCopiesSurviveAnyTwoRanks() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 4)) {
      List<Future<Long>> all = ranks.startAll(losing(Set.of(1, 2), 3, job -> job.shardCopies(2)));
      assertThat(result(all.get(0))).isEqualTo(result(all.get(3)));
    }
  }

  @Test
  void theLossOfAPartAndItsCopyIsNamed() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      List<Future<Long>> all = ranks.startAll(losing(Set.of(1, 2), 10, _ -> {}));
      assertThat(failure(all.getFirst()))
          .hasMessageContainingAll("after 3 steps", "sharded state [shards] was lost");
    }
  }

  @Test
  void aCheckpointMakesUpForThatLoss() throws IOException {
    Path saves = folder.resolve("checkpoints");
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      Consumer<Elastic> settings =
          job ->
              job.checkpoints(saves, 2)
                  .onCommit(
                      steps -> {
                        while (steps == 3 && Checkpoints.in(saves).steps().isEmpty()) {
                          LockSupport.parkNanos(1_000_000);
                        }
                      });
      result(ranks.startAll(losing(Set.of(1, 2), 10, settings)).getFirst());
    }
    assertThat(Checkpoints.in(saves).steps()).containsExactly(2L, 4L);
  }

  /** The victims all end in step 3 of 4, before any survivor can notice. */
  private static Program<Long> losing(
      Set<Integer> victims, long elements, Consumer<Elastic> settings) {
    CyclicBarrier together = new CyclicBarrier(victims.size());
    return (job, slot) -> {
      Ledger ledger = new Ledger(job, 10, elements);
      settings.accept(job.minSize(1, Duration.ofMillis(1)));
      job.run(
          4,
          (group, step) -> {
            if (step == 3 && victims.contains(slot)) {
              together.await();
              crash(job);
            }
            ledger.step(group, step);
          });
      ledger.check(4);
      return ledger.history();
    };
  }

  /** With no copies, the part of the rank that sleeps exists nowhere else. */
  @Test
  void theMembersWaitForAnEvictedRankThatHasAMissingPart() throws IOException {
    CountDownLatch evicted = new CountDownLatch(1);
    CountDownLatch inStep = new CountDownLatch(3);
    GroupFaults faults = new GroupFaults();
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      ranks.joiner = faults::join;
      List<Long> histories =
          ranks.runAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                faults.beforeCall(slot == 0, _ -> job.group().size() == 2, evicted::countDown);
                job.shardCopies(0)
                    .run(
                        3,
                        (group, step) -> {
                          if (step == 1 && evicted.getCount() > 0) {
                            meet(inStep);
                            if (slot == 2) {
                              evicted.await();
                            }
                            group.withTimeout(Duration.ofMillis(200)).barrier();
                          }
                          ledger.step(group, step);
                        });
                ledger.check(3);
                return ledger.history();
              });
      assertThat(histories).containsOnly(histories.getFirst());
    }
  }

  @Test
  void ranksThatLeaveTogetherHandTheirPartsOver() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 4)) {
      List<Future<Long>> all =
          ranks.startAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 1001);
                job.shardCopies(0)
                    .run(
                        4,
                        (group, step) -> {
                          ledger.step(group, step);
                          if (step == 1 && slot != 2) {
                            job.leave();
                          }
                        });
                ledger.check(4);
                return job.step();
              });
      assertThat(result(all.get(2))).isEqualTo(4);
    }
  }

  @Test
  void aJobWhoseRanksAllLeaveResumesAtAnotherSize() throws IOException {
    List<Long> made = new ArrayList<>();
    Program<Integer> program =
        (job, slot) -> {
          Ledger ledger = new Ledger(job, 10, 1001);
          int[] previousSize = {0};
          job.onChange(change -> previousSize[0] = change.previousSize());
          job.checkpoints(folder.resolve("checkpoints"), 100)
              .run(
                  5,
                  (group, step) -> {
                    ledger.step(group, step);
                    if (slot == 0) {
                      made.add(step);
                    }
                    if (step == 2) {
                      job.leave();
                    }
                  });
          ledger.check(5);
          return previousSize[0];
        };
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      assertThat(ranks.startAll(program)).allMatch(r -> failure(r) instanceof JobLeftException);
    }
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      assertThat(ranks.runAll(program)).containsOnly(2);
    }
    assertThat(made).containsExactly(0L, 1L, 2L, 3L, 4L);
  }

  @Test
  void aPartitionThatLeavesElementsOutIsRefused() throws IOException {
    Partition wrong =
        new Partition() {
          @Override
          public long elements() {
            return 4;
          }

          @Override
          public long[] ranges(int rank, int size) {
            return new long[] {0, 2};
          }
        };
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      List<Future<Object>> all =
          ranks.startAll(
              (job, _) -> {
                job.shardedState("table", DType.F32, wrong);
                job.run(1, (_, _) -> {});
                return null;
              });
      all.forEach(r -> assertThat(failure(r)).hasMessageContaining("partition of 'table'"));
    }
  }

  /** The gradients are whole numbers and the same on all ranks, so every size gives equal bits. */
  @Test
  void aShardedOptimizerGoesOnAsIfUndisturbed() throws Exception {
    int[] sizes = {37, 5, 0, 130};
    Program<float[]> program =
        (job, slot) -> {
          ElasticOptimizer model =
              job.shardedOptimizer(
                  builder -> {
                    IntStream.range(0, 4).forEach(p -> builder.add("p" + p, sizes[p]));
                    builder.bucketBytes(64);
                  });
          ShardedState momentum = model.state("momentum");
          model.weights("p3").setAtIndex(JAVA_FLOAT, 9, 100);
          job.run(
              6,
              (group, step) -> {
                ShardedOptimizer optimizer = model.get();
                for (int p = 3; p >= 0; p--) {
                  for (int i = 0; i < sizes[p]; i++) {
                    optimizer
                        .gradients()
                        .gradient(p)
                        .setAtIndex(JAVA_FLOAT, i, (float) p + i + step);
                  }
                  optimizer.gradients().ready(p);
                  if (slot == 1 && step == 2) {
                    crash(job);
                  }
                }
                optimizer.gradients().finish();
                optimizer.step(shard -> update(shard, momentum.local()));
                awaitNewcomers(group, step == 3 && group.size() == 2 ? 1 : 0);
              });
          assertThat(job.group().size()).isEqualTo(3);
          return model.weights("p3").toArray(JAVA_FLOAT);
        };
    float[] expected = new float[sizes[3]];
    expected[9] = 100;
    for (int i = 0; i < expected.length; i++) {
      float momentum = 0;
      for (int step = 0; step < 6; step++) {
        momentum = momentum / 2 + 3 + i + step;
        expected[i] -= momentum;
      }
    }
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      List<Future<float[]>> first = ranks.startAll(program);
      failure(first.get(1));
      assertThat(result(ranks.start(3, program))).isEqualTo(expected);
      assertThat(result(first.get(0))).isEqualTo(expected);
    }
  }

  private static void update(Shard shard, MemorySegment momentum) {
    for (long i = 0; i < shard.size(); i++) {
      long at = shard.stateOffset() + i;
      float next =
          momentum.getAtIndex(JAVA_FLOAT, at) / 2 + shard.gradients().getAtIndex(JAVA_FLOAT, i);
      momentum.setAtIndex(JAVA_FLOAT, at, next);
      shard.weights().setAtIndex(JAVA_FLOAT, i, shard.weights().getAtIndex(JAVA_FLOAT, i) - next);
    }
  }
}
