package dev.weft.train;

import dev.weft.Group;
import java.util.Arrays;
import java.util.List;

/**
 * Shuffles a data set anew for each epoch, cuts it into global batches, and divides each among the
 * ranks. Every example occurs exactly once in an epoch: none is dropped, and none repeated as
 * padding. So ranks' parts can differ in length, and a trainer passes the length to {@link
 * GradientBuckets#weigh}.
 *
 * <p>A global batch depends only on the step and the arguments of {@link #of}, not on the number of
 * ranks. A job resumes from its step number alone, at any size. Instances are immutable.
 */
public final class DistributedSampler {
  private final int rank;
  private final int ranks;
  private final long examples;
  private final int globalBatch;
  private final long seed;

  private DistributedSampler(Group group, long examples, int globalBatch, long seed) {
    rank = group.rank();
    ranks = group.size();
    this.examples = examples;
    this.globalBatch = globalBatch;
    this.seed = seed;
  }

  /**
   * Makes this rank's sampler. Every rank must call it, with the same arguments.
   *
   * @param group the ranks that divide each batch
   * @param examples the size of the whole data set, at least 1
   * @param globalBatch the examples of one step on all ranks together, at least 1
   * @param seed selects the shuffles
   * @return the sampler
   * @throws ReplicaMismatchException if the ranks' arguments differ
   */
  public static DistributedSampler of(Group group, long examples, int globalBatch, long seed) {
    Checks.notNull(group, "group");
    if (examples < 1) {
      throw new IllegalArgumentException("a data set needs at least 1 example, not " + examples);
    }
    if (globalBatch < 1) {
      throw new IllegalArgumentException("a batch needs at least 1 example, not " + globalBatch);
    }
    RankComparison.requireSame(
        group,
        "DistributedSampler.of",
        List.of(examples + " examples", "a global batch of " + globalBatch, "the seed " + seed),
        "the ranks' samplers differ",
        "pass the same arguments on every rank, since the sampler divides the data itself");
    return new DistributedSampler(group, examples, globalBatch, seed);
  }

  /** {@return the global batches in an epoch, the last of which may be short} */
  public long stepsPerEpoch() {
    return Math.ceilDiv(examples, globalBatch);
  }

  /**
   * Gives this rank's part of a global batch. The parts in rank order make up the batch.
   *
   * @param step the number of steps before this one, counted across epochs
   * @return indices of examples, or none if the batch has fewer examples than there are ranks
   */
  public long[] batch(long step) {
    if (step < 0) {
      throw new IllegalArgumentException("steps are counted from 0, not " + step);
    }
    Permutation order = new Permutation(examples, seed, step / stepsPerEpoch());
    long start = step % stepsPerEpoch() * globalBatch;
    long length = Math.min(globalBatch, examples - start);
    long from = length * rank / ranks;
    long[] batch = new long[(int) (length * (rank + 1) / ranks - from)];
    Arrays.setAll(batch, i -> order.at(start + from + i));
    return batch;
  }
}
