package dev.weft.djl;

import ai.djl.ndarray.NDManager;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import ai.djl.translate.Batchifier;
import ai.djl.translate.TranslateException;
import ai.djl.translate.TranslatorOptions;
import ai.djl.util.Progress;
import dev.weft.Group;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.Iterator;
import java.util.List;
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
 * <p>All ranks must hold the same examples in the same order, and must iterate together.
 */
public final class DistributedDataset implements Dataset {
  /** Tensors inherit their manager, so its name still marks them after a program reshapes them. */
  private static final String PLACEHOLDER = "weft placeholder";

  private final Group group;
  private final RandomAccessDataset dataset;
  private final Sampler sampler;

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
    PartSampler parts = new PartSampler(group, sampler);
    Iterator<Batch> loaded = dataset.getData(manager, parts, executor).iterator();
    Iterator<Batch> batches =
        new Iterator<>() {
          private long progress;

          @Override
          public boolean hasNext() {
            return loaded.hasNext();
          }

          @Override
          public Batch next() {
            Batch batch = loaded.next();
            PartSampler.Part part = parts.takeOldest();
            progress += part.globalSize();
            return describe(batch, part.examples(), progress);
          }
        };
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

  /** Whether a manager's tensors derive from a placeholder. */
  static boolean isPlaceholder(NDManager manager) {
    for (NDManager owner = manager; owner != null; owner = owner.getParentManager()) {
      if (PLACEHOLDER.equals(owner.getName())) {
        return true;
      }
    }
    return false;
  }

  private static Batch describe(Batch loaded, List<Long> examples, long progress) {
    // A batch uses its batchifiers only to split itself among devices, and a rank has one device.
    Batch batch =
        new Batch(
            loaded.getManager(),
            loaded.getData(),
            loaded.getLabels(),
            examples.size(),
            Batchifier.STACK,
            Batchifier.STACK,
            progress,
            loaded.getProgressTotal(),
            examples);
    if (examples.isEmpty()) {
      batch.getManager().setName(PLACEHOLDER);
    }
    return batch;
  }

  /** DJL shows a dataset's sampler only to its subclasses. */
  private static Sampler samplerOf(RandomAccessDataset dataset) {
    try {
      Field field = RandomAccessDataset.class.getDeclaredField("sampler");
      field.setAccessible(true);
      return (Sampler) field.get(Objects.requireNonNull(dataset, "dataset"));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(
          "This version of DJL hides a dataset's sampler; pass the sampler as well", e);
    }
  }
}
