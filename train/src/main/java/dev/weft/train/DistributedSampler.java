package dev.weft.train;

import dev.weft.Group;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/**
 * Shuffles a data set anew for each epoch, cuts it into global batches, and divides each among the
 * ranks. Every example occurs exactly once in an epoch: none is dropped, and none repeated as
 * padding. So ranks' parts can differ in length, and a trainer passes the length to {@link
 * GradientBuckets#weigh}.
 *
 * <p>A global batch depends only on the step and the arguments of {@link #of}, not on the number of
 * ranks. A job resumes from its step number alone, at any size. Any thread may use an instance.
 */
public final class DistributedSampler {
  private final Supplier<Group> group;
  private final long examples;
  private final int globalBatch;
  private final long seed;

  private DistributedSampler(Supplier<Group> group, long examples, int globalBatch, long seed) {
    if (examples < 1) {
      throw new IllegalArgumentException("a data set needs at least 1 example, not " + examples);
    }
    if (globalBatch < 1) {
      throw new IllegalArgumentException("a batch needs at least 1 example, not " + globalBatch);
    }
    this.group = group;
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
    DistributedSampler sampler = new DistributedSampler(() -> group, examples, globalBatch, seed);
    RankComparison.requireSame(
        group,
        "DistributedSampler.of",
        List.of(examples + " examples", "a global batch of " + globalBatch, "the seed " + seed),
        "the ranks' samplers differ",
        "pass the same arguments on every rank, since the sampler divides the data itself");
    return sampler;
  }

  /**
   * Makes a sampler that divides each batch among the members that an elastic job has at that step.
   * Every rank must call it before the job runs. The arguments become part of the job's state, so a
   * newcomer or a checkpoint with others is refused.
   *
   * @param job the job, in whose steps {@link #batch} is called
   * @param examples the size of the whole data set, at least 1
   * @param globalBatch the examples of one step on all ranks together, at least 1
   * @param seed selects the shuffles
   * @return the sampler
   */
  public static DistributedSampler of(Elastic job, long examples, int globalBatch, long seed) {
    Checks.notNull(job, "job");
    DistributedSampler sampler = new DistributedSampler(job::group, examples, globalBatch, seed);
    job.state(
        "sampler of " + examples + " examples, global batch " + globalBatch + ", seed " + seed, 1);
    return sampler;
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
    Group now = group.get();
    return part(step, now.rank(), now.size());
  }

  /**
   * Gives a whole global batch, for a program that divides it in its own way.
   *
   * @param step the number of steps before this one, counted across epochs
   * @return indices of examples
   */
  public long[] globalBatch(long step) {
    return part(step, 0, 1);
  }

  private long[] part(long step, int rank, int ranks) {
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
