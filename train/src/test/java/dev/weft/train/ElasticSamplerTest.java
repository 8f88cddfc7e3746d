package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ElasticSamplerTest {
  private static final int EPOCHS = 3;
  private static final int FIRST_SIZE = 3;
  private static final int SLOTS = 5;
  private static final int CHANGES = 6;

  @TempDir Path folder;

  /** In one step, a slot's rank either dies or is started. */
  private record Change(int slot, boolean dies, int sizeBefore) {}

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4})
  void eachEpochHasEveryExampleOnceWhateverRanksDieAndJoin(long seed) throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, FIRST_SIZE)) {
      Story story = new Story(ranks, new Random(seed));
      IntStream.range(0, FIRST_SIZE).forEach(story::start);
      int survivors = 0;
      // The list grows as ranks start others.
      for (int i = 0; i < story.started.size(); i++) {
        long[] counts = ElasticThreads.result(story.started.get(i));
        if (counts != null) {
          assertThat(counts).hasSize(EPOCHS * story.examples).containsOnly(1);
          survivors++;
        }
      }
      assertThat(story.happened).hasSize(CHANGES);
      assertThat(survivors).isEqualTo(story.lastSize);
    }
  }

  private static final class Story {
    final int examples;
    final int lastSize;
    final List<Future<long[]>> started = new CopyOnWriteArrayList<>();
    final Set<Long> happened = ConcurrentHashMap.newKeySet();
    private final ElasticThreads ranks;
    private final int batch;
    private final int commitEvery;
    private final long steps;
    private final Map<Long, Change> changes = new ConcurrentHashMap<>();

    Story(ElasticThreads ranks, Random random) {
      this.ranks = ranks;
      batch = random.nextInt(1, 9);
      examples = random.nextInt(3 * batch + 1, 6 * batch);
      commitEvery = random.nextInt(1, 5);
      steps = (long) EPOCHS * Math.ceilDiv(examples, batch);
      List<Integer> live = new ArrayList<>(IntStream.range(0, FIRST_SIZE).boxed().toList());
      for (long step : random.longs(0, steps - 1).distinct().limit(CHANGES).sorted().toArray()) {
        int slot;
        do {
          slot = random.nextInt(SLOTS);
        } while (live.equals(List.of(slot)));
        boolean dies = live.contains(slot);
        changes.put(step, new Change(slot, dies, live.size()));
        if (dies) {
          live.remove(Integer.valueOf(slot));
        } else {
          live.add(slot);
        }
      }
      lastSize = live.size();
    }

    void start(int slot) {
      started.add(ranks.start(slot, this::train));
    }

    /** Returns how often each example has counted in each epoch, or null if the rank dies. */
    private long[] train(Elastic job, int slot) throws InterruptedException {
      DistributedSampler sampler = DistributedSampler.of(job, examples, batch, 7);
      long[] counts = new long[EPOCHS * examples];
      job.commitEvery(commitEvery).state("counts", MemorySegment.ofArray(counts));
      boolean[] died = {false};
      try {
        job.run(
            steps,
            (group, step) -> {
              count(group, sampler.batch(step), counts, (int) (step / sampler.stepsPerEpoch()));
              Change change = changes.get(step);
              if (change != null && !change.dies() && group.size() == change.sizeBefore()) {
                if (happened.add(step)) {
                  start(change.slot());
                }
                ElasticThreads.awaitNewcomers(group, 1);
              } else if (change != null && change.slot() == slot && happened.add(step)) {
                died[0] = true;
                ElasticThreads.crash(job);
              }
            });
      } catch (IllegalStateException e) {
        assertThat(died[0]).as("%s", e).isTrue();
        return null;
      }
      return counts;
    }

    private void count(Group group, long[] mine, long[] counts, int epoch) {
      long[] seen = new long[examples];
      for (long example : mine) {
        seen[(int) example]++;
      }
      group.allReduce(seen, ReduceOp.SUM);
      for (int example = 0; example < examples; example++) {
        counts[epoch * examples + example] += seen[example];
      }
    }
  }

  @Test
  void ranksWithOtherArgumentsAreRefused() throws IOException {
    try (ElasticThreads ranks = new ElasticThreads(folder, 2)) {
      List<Future<Object>> started =
          ranks.startAll(
              (job, slot) -> {
                DistributedSampler.of(job, 10, 4, slot);
                job.run(1, (_, _) -> {});
                return null;
              });
      assertThat(ElasticThreads.failure(started.getLast()))
          .isInstanceOf(ReplicaMismatchException.class)
          .hasMessageContaining("sampler of 10 examples, global batch 4, seed");
    }
  }
}
