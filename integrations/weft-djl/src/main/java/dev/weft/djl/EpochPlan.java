package dev.weft.djl;

import ai.djl.training.dataset.BatchSampler;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.RandomSampler;
import ai.djl.training.dataset.Sampler;
import ai.djl.training.dataset.SequenceSampler;
import dev.weft.Group;
import dev.weft.train.DistributedSampler;
import java.util.Iterator;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.LongStream;

/**
 * The batches that a dataset's sampler would draw, in an order that any rank can take up at any
 * step. DJL's own shuffle lives only in the process that began the epoch.
 */
final class EpochPlan {
  final long examples;
  final int batchSize;
  final long steps;
  private final boolean shuffled;

  /** The dataset must have been prepared. */
  EpochPlan(RandomAccessDataset dataset) {
    Sampler sampler = DistributedDataset.samplerOf(dataset);
    if (sampler.getClass() != BatchSampler.class) {
      throw refusal(sampler);
    }
    Object order = DjlFields.get(BatchSampler.class, "subSampler", sampler);
    shuffled = order.getClass() == RandomSampler.class;
    if (!shuffled && order.getClass() != SequenceSampler.class) {
      throw refusal(order);
    }
    examples = dataset.size();
    batchSize = sampler.getBatchSize();
    boolean dropsLast = (Boolean) DjlFields.get(BatchSampler.class, "dropLast", sampler);
    if (batchSize < 1 || examples < (dropsLast ? batchSize : 1)) {
      throw new IllegalArgumentException(
          "The dataset's %d examples make no batch of %d; add examples, or change setSampling()."
              .formatted(examples, batchSize));
    }
    steps = dropsLast ? examples / batchSize : Math.ceilDiv(examples, batchSize);
  }

  /** The batches of an epoch from one of them on. Every rank must call it. */
  Sampler rest(Group group, long seed, long epoch, long firstBatch) {
    DistributedSampler shuffle = DistributedSampler.of(group, examples, batchSize, seed);
    LongFunction<LongStream> batchAt =
        shuffled
            ? i -> LongStream.of(shuffle.globalBatch(epoch * shuffle.stepsPerEpoch() + i))
            : i -> LongStream.range(i * batchSize, Math.min((i + 1) * batchSize, examples));
    return new Sampler() {
      @Override
      public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
        return LongStream.range(firstBatch, steps)
            .mapToObj(i -> batchAt.apply(i).boxed().toList())
            .iterator();
      }

      @Override
      public int getBatchSize() {
        return batchSize;
      }
    };
  }

  private static IllegalArgumentException refusal(Object sampler) {
    return new IllegalArgumentException(
        "The sampler "
            + sampler.getClass().getName()
            + " cannot be taken up in the middle of an epoch; build the dataset with"
            + " setSampling(batchSize, random), or choose each step's examples in run().");
  }
}
