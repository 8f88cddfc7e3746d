package dev.weft.train;

import static dev.weft.train.ElasticThreads.awaitNewcomers;
import static dev.weft.train.ElasticThreads.crash;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.PeerLostException;
import dev.weft.train.ElasticThreads.Program;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Ends a rank after each of the calls that a job makes in turn: in its start, its steps and
 * commits, while a newcomer is served, while a rank leaves, and at its end. Another rank is told of
 * the death in that same call, although it has completed it, so the survivors stop one call apart.
 */
class ElasticFaultTest {
  private static final int STEPS = 5;
  private static final int NEWCOMER = 3;
  private static final int LEAVER = 2;

  @TempDir Path folder;

  @Test
  void aDeathAfterSomeOfTheCallsLosesNoStep() throws Exception {
    sweep(0, 1, 1, 7);
  }

  @ParameterizedTest
  @CsvSource({"0, 1, 1", "1, 0, 3", "3, 0, 1", "2, 1, 2", "0, 3, 2"})
  @Tag("slow")
  void aDeathAfterAnyCallLosesNoStep(int victim, int laggard, int commitEvery) throws Exception {
    sweep(victim, laggard, commitEvery, 1);
  }

  private void sweep(int victim, int laggard, int commitEvery, int stride) throws Exception {
    int call = 1;
    try {
      while (runJob(victim, laggard, commitEvery, call)) {
        call += stride;
      }
    } catch (AssertionError e) {
      throw new AssertionError("the death came after call " + call, e);
    }
    assertThat(call).as("the calls that were tried").isGreaterThan(20);
  }

  /** Returns whether the victim made that many calls. */
  private boolean runJob(int victim, int laggard, int commitEvery, int call) throws Exception {
    AtomicBoolean died = new AtomicBoolean();
    AtomicBoolean admitted = new AtomicBoolean();
    CountDownLatch started = new CountDownLatch(1);
    GroupFaults faults = new GroupFaults();
    Program<Long> program =
        (job, slot) -> {
          started.countDown();
          if (slot == NEWCOMER) {
            admitted.set(true);
          }
          Ledger ledger = new Ledger(job, 100, 101);
          AtomicInteger calls = new AtomicInteger();
          AtomicBoolean counting = new AtomicBoolean(slot == NEWCOMER || isOld(victim, laggard));
          faults.afterCall(
              slot == victim || slot == laggard,
              _ -> counting.get() && calls.incrementAndGet() == call,
              () -> {
                if (slot == victim) {
                  died.set(true);
                  crash(job);
                }
                throw new PeerLostException("told of a death", List.of());
              });
          job.onChange(change -> counting.compareAndSet(false, change.group().size() == 4));
          try {
            job.commitEvery(commitEvery)
                .run(
                    STEPS,
                    (group, step) -> {
                      boolean wasCounting = counting.getAndSet(false);
                      try {
                        // A newcomer whose member dies must find another before the job ends.
                        awaitNewcomers(group, step >= 1 && !admitted.get() ? 1 : 0);
                      } finally {
                        counting.set(wasCounting);
                      }
                      ledger.step(group, step);
                      if (slot == LEAVER && step == 3) {
                        job.leave();
                      }
                    });
          } catch (JobLeftException | IllegalStateException e) {
            assertThat(e instanceof JobLeftException || slot == victim).as("%s", e).isTrue();
            return null;
          }
          ledger.check(STEPS);
          return ledger.history();
        };
    try (ElasticThreads ranks = new ElasticThreads(folder, 3)) {
      ranks.joiner = faults::join;
      List<Future<Long>> all = new ArrayList<>(ranks.startAll(program));
      started.await();
      all.add(ranks.start(NEWCOMER, program));
      List<Long> histories =
          all.stream().map(ElasticThreads::result).filter(Objects::nonNull).toList();
      assertThat(histories).hasSizeGreaterThanOrEqualTo(2).containsOnly(histories.getFirst());
    }
    return died.get();
  }

  /** Old members count from the start only if no newcomer has to count along with them. */
  private static boolean isOld(int victim, int laggard) {
    return victim != NEWCOMER && laggard != NEWCOMER;
  }
}
