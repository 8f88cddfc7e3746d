package dev.weft.djl;

import ai.djl.ndarray.NDManager;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import ai.djl.translate.TranslateException;
import ai.djl.translate.TranslatorOptions;
import ai.djl.util.Progress;
import dev.weft.Group;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/**
 * Gives each rank its part of every batch of a dataset. The <i>global batches</i> are those that
 * rank 0's sampler draws, so they are the same as in one process, whatever the number of ranks. A
 * rank loads only the examples of its own part.
 *
 * <p>Every rank gets the same number of batches. Where a batch has nothing left for a rank, that
 * rank gets a <i>placeholder</i>: a batch whose {@link Batch#getSize() size} is 0, and whose data
 * repeats examples of another rank, so that the model can run as usual. {@link DataParallelTrainer}
 * gives a placeholder no weight.
 *
 * <p>All ranks must hold the same examples in the same order, which the first epoch checks on a
 * sample, and must iterate together.
 */
public final class DistributedDataset implements Dataset {
  private final Group group;
  private final RandomAccessDataset dataset;
  private final Sampler sampler;
  private boolean checked;

  private DistributedDataset(Group group, RandomAccessDataset dataset, Sampler sampler) {
    this.group = Objects.requireNonNull(group, "group");
    this.dataset = Objects.requireNonNull(dataset, "dataset");
    this.sampler = Objects.requireNonNull(sampler, "sampler");
  }

  /**
   * Divides the batches that a dataset was built to give.
   *
   * @param group the ranks that share the batches
   * @param dataset the whole dataset, whose batch size is that of all ranks together
   * @return this rank's view of the dataset
   */
  public static DistributedDataset of(Group group, RandomAccessDataset dataset) {
    return new DistributedDataset(group, dataset, samplerOf(dataset));
  }

  /**
   * Divides the batches of another sampler than the dataset's own.
   *
   * @param group the ranks that share the batches
   * @param dataset the whole dataset
   * @param sampler draws the global batches, on rank 0
   * @return this rank's view of the dataset
   */
  public static DistributedDataset of(Group group, RandomAccessDataset dataset, Sampler sampler) {
    return new DistributedDataset(group, dataset, sampler);
  }

  @Override
  public Iterable<Batch> getData(NDManager manager) throws IOException, TranslateException {
    return getData(manager, null);
  }

  @Override
  public Iterable<Batch> getData(NDManager manager, @Nullable ExecutorService executor)
      throws IOException, TranslateException {
    BatchLoader batches = load(manager, executor, 0);
    return () -> batches;
  }

  @Override
  public void prepare(@Nullable Progress progress) throws IOException, TranslateException {
    dataset.prepare(progress);
  }

  @Override
  public @Nullable TranslatorOptions matchingTranslatorOptions() {
    return dataset.matchingTranslatorOptions();
  }

  /** Starts an epoch, or the rest of one of which that many examples are done. */
  BatchLoader load(NDManager manager, @Nullable ExecutorService executor, long examplesDone)
      throws IOException, TranslateException {
    if (!checked) {
      dataset.prepare();
      ExampleCheck.require(group, dataset, manager);
      checked = true;
    }
    return new BatchLoader(
        dataset, new PartSampler(group, sampler), manager, executor, examplesDone);
  }

  /** DJL shows a dataset's sampler only to its subclasses. */
  static Sampler samplerOf(RandomAccessDataset dataset) {
    Objects.requireNonNull(dataset, "dataset");
    return (Sampler) DjlFields.get(RandomAccessDataset.class, "sampler", dataset);
  }
}
