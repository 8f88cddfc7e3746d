package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.ndarray.NDManager;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.BatchSampler;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Record;
import ai.djl.training.dataset.SequenceSampler;
import ai.djl.util.Progress;
import dev.weft.testing.LocalRanks;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Needs no tensors, so it never starts DJL's engine. */
class PartSamplerTest {
  @Test
  void partsMakeUpTheBatchAndAvoidSingleExamples() {
    for (int ranks = 1; ranks <= 6; ranks++) {
      for (int full = 1; full <= 20; full++) {
        for (int size = 0; size <= full; size++) {
          List<Long> batch = LongStream.range(0, size).boxed().toList();
          List<Long> joined = new ArrayList<>();
          for (int rank = 0; rank < ranks; rank++) {
            List<Long> part = PartSampler.partOf(batch, full, rank, ranks);
            assertThat(part.size()).isLessThanOrEqualTo(Math.max(3, Math.ceilDiv(full, ranks)));
            assertThat(part.size() == 1 && size > 1 && full >= 2 * ranks).isFalse();
            joined.addAll(part);
          }
          assertThat(joined).isEqualTo(batch);
        }
      }
    }
  }

  /** With 1,023 examples a batch, 1,024 batches fill a broadcast exactly. */
  @ParameterizedTest
  @ValueSource(longs = {0, 1023 * 1024, 1023 * 1024 + 1, 2_500_000})
  void anEpochOfAnyLengthCoversEachExampleOnce(long examples) {
    List<Long> sums =
        LocalRanks.of(2)
            .call(
                world -> {
                  PartSampler parts =
                      new PartSampler(world, new BatchSampler(new SequenceSampler(), 1023));
                  long[] sum = {0};
                  parts
                      .sample(new Counted(examples))
                      .forEachRemaining(
                          _ -> parts.takeOldest().examples().forEach(i -> sum[0] += i + 1));
                  return sum[0];
                });
    assertThat(sums.get(0) + sums.get(1)).isEqualTo(examples * (examples + 1) / 2);
  }

  private static final class Counted extends RandomAccessDataset {
    private final long size;

    Counted(long size) {
      super(new ArrayDataset.Builder().setSampling(1, false));
      this.size = size;
    }

    @Override
    public Record get(NDManager manager, long index) {
      throw new AssertionError("a sampler loads nothing");
    }

    @Override
    protected long availableSize() {
      return size;
    }

    @Override
    public void prepare(Progress progress) {}
  }
}
