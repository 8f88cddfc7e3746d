package dev.weft.train;

import static dev.weft.train.ElasticThreads.awaitNewcomers;
import static dev.weft.train.ElasticThreads.crash;
import static dev.weft.train.ElasticThreads.failure;
import static dev.weft.train.ElasticThreads.meet;
import static dev.weft.train.ElasticThreads.result;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.CallMismatchException;
import dev.weft.Config;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.Work;
import dev.weft.testing.EmulatedFabric;
import dev.weft.train.ElasticThreads.Program;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a program sees of an elastic job. {@link ElasticFaultTest} has the deaths at any moment. */
class ElasticTest {
  @TempDir Path folder;

  /** The state takes several windows, and the replacement of rank 0 is rank 0 with no state. */
  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp", "mesh", "ring"})
  void aLostRankIsReplacedAndEachStepCountsOnce(String transport) throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 4)) {
      switch (transport) {
        case "mesh" ->
            ranks.joiner = EmulatedFabric.mesh(4, EmulatedFabric.Profile.RC, 1)::joinElastic;
        case "ring" ->
            ranks.joiner = EmulatedFabric.ring(4, EmulatedFabric.Profile.UC, 1)::joinElastic;
        default -> ranks.variables.put("WEFT_TRANSPORT", transport);
      }
      AtomicBoolean crashed = new AtomicBoolean();
      Program<Long> program =
          (job, slot) -> {
            Ledger ledger = new Ledger(job, 20_001, 1001);
            job.minSize(4)
                .run(
                    4,
                    (group, step) ->
                        ledger.step(
                            group,
                            step,
                            () -> {
                              if (slot == 0 && step == 2 && !crashed.getAndSet(true)) {
                                crash(job);
                              }
                            }));
            ledger.check(4);
            assertThat(job.group().rank()).isEqualTo(slot);
            assertThat(job.group().transportTo((slot + 1) % 4))
                .isEqualTo(transport.length() == 4 ? "verbs" : transport);
            return ledger.history();
          };
      List<Future<Long>> first = ranks.startAll(program);
      assertThat(failure(first.getFirst())).hasMessageContaining("closed during run()");
      long history = result(ranks.start(0, program));
      assertThat(first.subList(1, 4)).allMatch(rank -> result(rank) == history);
    }
  }

  @Test
  void aCutCableEndsInAGroupThatWorks() throws IOException {
    EmulatedFabric fabric = EmulatedFabric.mesh(3, EmulatedFabric.Profile.RC, 1);
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      ranks.joiner = fabric::joinElastic;
      List<String> ends =
          ranks.runAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                job.tries(1).onCommit(steps -> unplugAt(fabric, slot == 0 && steps == 2));
                job.run(5, ledger::step);
                ledger.check(5);
                return job.group().size() + " " + job.group().transportTo(2);
              });
      assertThat(ends).containsExactly("3 tcp", "3 verbs", "3 self");
    }
  }

  private static void unplugAt(EmulatedFabric fabric, boolean now) {
    if (now) {
      fabric.unplug(0, 2);
    }
  }

  /** The receive has no sender, so only the end of its group can end it. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void subgroupsThatAStepLeavesOpenEndWithTheirGroup(boolean fails) throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      Program<Integer> program =
          (job, slot) -> {
            MemorySegment state = job.state("state", 8);
            List<Group> parts = new ArrayList<>();
            List<Work> receives = new ArrayList<>();
            job.tries(2)
                .onChange(
                    _ -> {
                      parts.forEach(ElasticTest::assertClosed);
                      receives.forEach(each -> assertThatThrownBy(each::await));
                    });
            try {
              job.run(
                  2,
                  (group, _) -> {
                    parts.add(group.split(0, 0));
                    int source = (group.rank() + 1) % group.size();
                    receives.add(parts.getLast().recvAsync(state, source));
                    group.barrier();
                    if (slot == 2 && !fails) {
                      job.leave();
                    } else if (slot == 2 && parts.size() == 1) {
                      throw new IOException("once");
                    }
                  });
            } catch (JobLeftException left) {
              assertThat(slot).isEqualTo(2);
            }
            job.close();
            parts.forEach(ElasticTest::assertClosed);
            return parts.size();
          };
      assertThat(ranks.runAll(program).getFirst()).isEqualTo(fails ? 3 : 2);
    }
  }

  private static void assertClosed(Group group) {
    assertThatIllegalStateException().isThrownBy(group::barrier).withMessageContaining("closed");
  }

  @Test
  void aJobStartsFromRankZerosState() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      List<Long> values =
          ranks.runAll(
              (job, slot) -> {
                long[] adopted = {slot + 7};
                job.state("empty", 0);
                job.state("adopted", MemorySegment.ofArray(adopted), DType.I64);
                job.run(2, (_, _) -> adopted[0] *= 2);
                return adopted[0];
              });
      assertThat(values).containsOnly(28L);
    }
  }

  /** A leaver costs no step, however seldom the job commits, and a death costs those since then. */
  @ParameterizedTest
  @CsvSource({
    "true, '0 1 2 3 4 5 6 7 8 9', '4 7 8 10'",
    "false, '0 1 2 3 4 5 6 4 5 6 7 8 9', '4 8 10'"
  })
  void onlyAFailureRepeatsSteps(boolean leaves, String steps, String commits) throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      List<Future<List<String>>> all =
          ranks.startAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                List<String> made = new ArrayList<>();
                List<String> committed = new ArrayList<>();
                job.commitEvery(4).onCommit(done -> committed.add("" + done));
                job.run(
                    10,
                    (group, step) -> {
                      made.add("" + step);
                      ledger.step(group, step);
                      if (slot == 1 && step == 6 && leaves) {
                        job.leave();
                      } else if (slot == 1 && step == 6) {
                        crash(job);
                      }
                    });
                ledger.check(10);
                return List.of(String.join(" ", made), String.join(" ", committed));
              });
      assertThat(result(all.get(0))).containsExactly(steps, commits).isEqualTo(result(all.get(2)));
      assertThat(failure(all.get(1)))
          .isInstanceOf(leaves ? JobLeftException.class : IllegalStateException.class);
      assertThat(folder.resolve("traces").toFile().exists()).as("dumps").isEqualTo(!leaves);
    }
  }

  @Test
  void oneMemberCanAskForACommitOrAStop() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      List<List<Long>> commits =
          ranks.runAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                List<Long> committed = new ArrayList<>();
                Elastic.Step<RuntimeException> body =
                    (group, step) -> {
                      ledger.step(group, step);
                      if (slot == 0 && step == 1) {
                        job.commit();
                      } else if (slot == 1 && step == 4) {
                        job.stop();
                      }
                    };
                job.commitEvery(100).onCommit(committed::add).run(50, body);
                job.run(60, body);
                ledger.check(job.step());
                return committed;
              });
      assertThat(commits).containsOnly(List.of(2L, 5L));
    }
  }

  /** The listener's write is undone with the step that fails, so the rate is scaled once. */
  @Test
  void eachChangeRebuildsAndRescales() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 4)) {
      List<Future<Double>> all =
          ranks.startAll(
              (job, slot) -> {
                MemorySegment rate = job.state("rate", DType.F64);
                rate.set(JAVA_DOUBLE, 0, 12);
                List<Group> built = new ArrayList<>();
                Supplier<Group> sub = job.perGroup(group -> group.split(0, 0));
                job.onChange(
                    change -> {
                      built.add(sub.get());
                      double scale = (double) change.group().size() / change.previousSize();
                      rate.set(JAVA_DOUBLE, 0, rate.get(JAVA_DOUBLE, 0) * scale);
                    });
                job.run(
                    3,
                    (group, step) -> {
                      group.barrier();
                      if (step == 1 && slot == group.size() - 1 && slot > 1) {
                        crash(job);
                      }
                      // A failure counts as the group's also when the program wraps it.
                      CompletableFuture.runAsync(sub.get()::barrier, Runnable::run).join();
                    });
                assertThat(built).hasSize(3);
                assertThatIllegalStateException().isThrownBy(built.getFirst()::barrier);
                return rate.get(JAVA_DOUBLE, 0);
              });
      assertThat(all.subList(0, 2)).allMatch(rank -> result(rank) == 6);
    }
  }

  @Test
  void anExceptionThatRecursEndsTheJob() throws IOException {
    IOException bad = new IOException("no such example");
    AtomicInteger thrown = new AtomicInteger();
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      List<Future<Object>> all =
          ranks.startAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                try {
                  job.commitEvery(10)
                      .run(
                          20,
                          (group, step) -> {
                            ledger.step(group, step);
                            // Steps 3 and 4 succeed in their third tries.
                            int count = thrown.get();
                            if (slot == 1 && step == (count < 2 ? 3 : count < 4 ? 4 : 12)) {
                              thrown.incrementAndGet();
                              throw bad;
                            }
                          });
                } finally {
                  assertThat(job.step()).isEqualTo(10);
                  ledger.check(10);
                }
                return null;
              });
      assertThat(failure(all.get(1))).isSameAs(bad);
      for (int slot : List.of(0, 2)) {
        assertThat(failure(all.get(slot)))
            .isInstanceOfSatisfying(
                GroupAbortedException.class, e -> assertThat(e.culprits()).containsExactly(1))
            .hasMessageContaining("Rank 1 threw java.io.IOException: no such example");
      }
      assertThat(thrown).hasValue(7);
    }
  }

  @Test
  void callsThatNeverMatchEndTheJob() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      List<Future<Object>> all =
          ranks.startAll(
              (job, slot) -> {
                job.run(1, (group, _) -> group.allReduce(new long[slot + 1], ReduceOp.SUM));
                return null;
              });
      assertThat(all).allMatch(rank -> failure(rank) instanceof CallMismatchException);
    }
  }

  /** Two newcomers against one member, so that a majority would be wrong. */
  @Test
  void newcomersThatDifferAreRefusedByName() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 1)) {
      CountDownLatch started = new CountDownLatch(1);
      Program<Long> program =
          (job, slot) -> {
            Ledger ledger = new Ledger(job, slot == 1 ? 11 : 10, 0);
            job.run(
                slot == 2 ? 4 : 3,
                (group, step) -> {
                  started.countDown();
                  awaitNewcomers(group, step == 0 ? 2 : 0);
                  ledger.step(group, step);
                });
            ledger.check(3);
            return job.step();
          };
      Future<Long> member = ranks.start(0, program);
      await(started);
      Future<Long> otherState = ranks.start(1, program);
      Future<Long> otherSteps = ranks.start(2, program);
      assertThat(failure(otherState))
          .isInstanceOf(ReplicaMismatchException.class)
          .hasMessageContainingAll(
              "was refused", "the state 'counters'", "[11], but rank 0 has I64 of shape [10]");
      assertThat(failure(otherSteps)).hasMessageContainingAll("steps of run()", "has 4, but");
      assertThat(result(member)).isEqualTo(3);
    }
  }

  @Test
  void ranksThatDifferAtTheStartAllFail() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      List<Future<Object>> all =
          ranks.startAll(
              (job, slot) -> {
                job.commitEvery(slot + 1).run(1, (_, _) -> {});
                return null;
              });
      all.forEach(rank -> assertThat(failure(rank)).hasMessageContaining("differ in commitEvery"));
    }
  }

  @Test
  void aNewcomerIsNotServedFromMembersThatDiffer() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      CountDownLatch started = new CountDownLatch(1);
      Program<Object> program =
          (job, slot) -> {
            MemorySegment own = job.state("own", DType.I64);
            job.state("good", 8);
            job.run(
                2,
                (group, step) -> {
                  assertThat(step).isZero();
                  started.countDown();
                  own.set(JAVA_LONG, 0, slot);
                  awaitNewcomers(group, 1);
                });
            return null;
          };
      List<Future<Object>> all = new ArrayList<>(ranks.startAll(program));
      await(started);
      all.add(ranks.start(2, program));
      for (Future<Object> rank : all) {
        assertThat(failure(rank)).hasMessageContainingAll("the replicas differ", "'own'");
      }
    }
  }

  /** Each run is one step, and the spare waits until there is room. */
  @Test
  void aLateNewcomerSkipsTheRunsThatAreOver() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      CountDownLatch started = new CountDownLatch(1);
      Program<List<Long>> program =
          (job, slot) -> {
            Ledger ledger = new Ledger(job, 10, 10);
            List<Long> made = new ArrayList<>();
            job.minSize(2).maxSize(2);
            for (long steps = 1; steps <= 6; steps++) {
              job.run(
                  steps,
                  (group, step) -> {
                    started.countDown();
                    awaitNewcomers(group, step == 0 ? 1 : 0);
                    ledger.step(group, step);
                    made.add(step);
                    if (slot == 1 && step == 3) {
                      job.leave();
                    }
                  });
            }
            ledger.check(6);
            return made;
          };
      List<Future<List<Long>>> first = ranks.startAll(program);
      await(started);
      assertThat(result(ranks.start(2, program))).containsExactly(4L, 5L);
      assertThat(result(first.getFirst())).isEqualTo(LongStream.range(0, 6).boxed().toList());
    }
  }

  /** The job's limits are short only on the ranks that wait for the one that sleeps. */
  @Test
  void anEvictedRankComesBackAsANewcomer() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      CountDownLatch evicted = new CountDownLatch(1);
      CountDownLatch inStep = new CountDownLatch(3);
      List<Long> histories =
          ranks.runAll(
              (job, slot) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                Supplier<Group> sub = job.perGroup(group -> group.split(0, 0));
                job.run(
                    5,
                    (group, step) -> {
                      if (step == 1 && evicted.getCount() > 0 && group.size() == 3) {
                        meet(inStep);
                        if (slot == 0) {
                          evicted.await();
                        }
                        group.withTimeout(Duration.ofMillis(200)).barrier();
                      } else if (step == 3 && group.size() == 2) {
                        evicted.countDown();
                        awaitNewcomers(group, 1);
                      }
                      ledger.step(sub.get(), step);
                    });
                ledger.check(5);
                assertThat(job.group().size()).isEqualTo(3);
                return ledger.history();
              });
      assertThat(histories).containsOnly(histories.getFirst());
    }
  }

  /** Each rank's first shrink fails, as when no side of a partition has a majority. */
  @Test
  void ranksThatAreAllLeftOutFormANewJobWithTheirState() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      GroupFaults faults = new GroupFaults();
      Phaser allAreOut = new Phaser(3);
      ranks.joiner =
          config -> {
            allAreOut.arriveAndAwaitAdvance();
            return faults.join(config);
          };
      PeerLostException partition = new PeerLostException("no majority", List.of());
      List<List<Long>> commits =
          ranks.runAll(
              (job, _) -> {
                Ledger ledger = new Ledger(job, 10, 10);
                List<Long> committed = new ArrayList<>();
                faults.beforeCall(
                    true,
                    "shrink"::equals,
                    () -> {
                      throw partition;
                    });
                job.onCommit(committed::add)
                    .run(
                        4,
                        (group, step) -> {
                          ledger.step(group, step);
                          if (step == 2 && allAreOut.getPhase() == 1) {
                            throw partition;
                          }
                        });
                ledger.check(4);
                return committed;
              });
      assertThat(allAreOut.getPhase()).isEqualTo(2);
      assertThat(commits).containsOnly(List.of(1L, 2L, 3L, 4L));
    }
  }

  @Test
  void aJobThatStaysTooSmallEnds() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 1)) {
      Future<Object> rank =
          ranks.start(
              0,
              (job, _) -> {
                job.minSize(2, Duration.ofMillis(1)).run(1, (_, _) -> crash(job));
                return null;
              });
      assertThat(failure(rank))
          .isInstanceOf(WeftTimeoutException.class)
          .hasMessageContaining("1 of at least 2 ranks");
    }
  }

  /** The member is lost as it serves the newcomer, or before it has told it anything. */
  @ParameterizedTest
  @CsvSource({"allToAll, cannot go on after 1 steps", "allGatherBytes, 'cannot go on, and'"})
  void aNewcomerThatOutlivesAllMembersDoesNotStartAgainFromNothing(String call, String message)
      throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 1)) {
      CountDownLatch started = new CountDownLatch(1);
      GroupFaults faults = new GroupFaults();
      ranks.joiner = faults::join;
      Program<Object> program =
          (job, slot) -> {
            Ledger ledger = new Ledger(job, 10, 0);
            job.minSize(1, Duration.ofMillis(1));
            faults.beforeCall(
                slot == 0, each -> each.equals(call) && job.group().size() == 2, () -> crash(job));
            job.run(
                2,
                (group, step) -> {
                  started.countDown();
                  awaitNewcomers(group, 1);
                  ledger.step(group, step);
                });
            return null;
          };
      var _ = ranks.start(0, program);
      await(started);
      assertThat(failure(ranks.start(1, program)))
          .isInstanceOf(WeftException.class)
          .hasMessageContainingAll(message, "every member that had the state was lost");
    }
  }

  @Test
  void misuseIsRefusedByName() {
    Elastic job = Elastic.join(Config.builder().environment(Map.of()).build());
    try (job) {
      MemorySegment weights = job.state("weights", 8);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> job.shardedState("weights", DType.F32, 1))
          .withMessageContaining("two states are named 'weights'");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> job.state("short", weights, DType.F32, 3))
          .withMessageContaining("12 bytes, but its memory has 8");
      assertThatIllegalArgumentException().isThrownBy(() -> job.state("a", weights.asReadOnly()));
      assertThatIllegalArgumentException().isThrownBy(() -> job.state("b", -1));
      assertThatIllegalArgumentException().isThrownBy(() -> job.state("c", Long.MAX_VALUE));
      assertThatIllegalArgumentException().isThrownBy(() -> job.commitEvery(0));
      assertThatIllegalArgumentException().isThrownBy(() -> job.maxSize(2).minSize(3));
      assertThatIllegalArgumentException().isThrownBy(() -> job.run(-1, (_, _) -> {}));
      job.run(
          1,
          (_, _) -> assertThatIllegalStateException().isThrownBy(() -> job.run(2, (_, _) -> {})));
      assertThatIllegalStateException()
          .isThrownBy(() -> job.state("late", 1))
          .withMessageContaining("before the first run()");
      weights.fill((byte) 1);
      assertThatIllegalStateException()
          .isThrownBy(() -> job.run(2, (_, _) -> {}))
          .withMessageContaining("'weights' was changed between two runs");
    }
    assertThatIllegalStateException()
        .isThrownBy(() -> job.run(2, (_, _) -> {}))
        .withMessage("the job is closed");
  }

  private static void await(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
