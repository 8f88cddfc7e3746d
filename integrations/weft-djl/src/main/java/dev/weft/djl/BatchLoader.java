package dev.weft.djl;

import ai.djl.ndarray.NDManager;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.translate.Batchifier;
import ai.djl.translate.TranslateException;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/** Loads this rank's parts of one epoch's batches. */
final class BatchLoader implements Iterator<Batch>, AutoCloseable {
  /** Tensors inherit their manager, so its name still marks them after a program reshapes them. */
  private static final String PLACEHOLDER = "weft placeholder";

  private final PartSampler parts;
  private final Iterator<Batch> loaded;
  private long progress;

  BatchLoader(
      RandomAccessDataset dataset,
      PartSampler parts,
      NDManager manager,
      @Nullable ExecutorService executor,
      long progress)
      throws IOException, TranslateException {
    this.parts = parts;
    this.progress = progress;
    loaded = dataset.getData(manager, parts, executor).iterator();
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

  @Override
  public boolean hasNext() {
    return loaded.hasNext();
  }

  @Override
  public Batch next() {
    Batch batch = loaded.next();
    PartSampler.Part part = parts.takeOldest();
    progress += part.globalSize();
    List<Long> examples = part.examples();
    NDManager manager = examples.isEmpty() ? mark(batch.getManager()) : batch.getManager();
    // A batch uses its batchifiers only to split itself among devices, and a rank has one device.
    return new Batch(
        manager,
        batch.getData(),
        batch.getLabels(),
        examples.size(),
        Batchifier.STACK,
        Batchifier.STACK,
        progress,
        batch.getProgressTotal(),
        examples);
  }

  /** A program that wraps the data in a new batch renames its manager, so the mark lies above. */
  private static NDManager mark(NDManager loaded) {
    loaded.setName(PLACEHOLDER);
    NDManager inner = loaded.newSubManager();
    inner.attachUncappedInternal(NDManager.nextUid(), loaded);
    return inner;
  }

  /** Frees the batches that were loaded ahead, once no other thread is at work on them. */
  @Override
  public void close() {
    parts.end();
    for (int left = parts.loading(); loaded.hasNext() && left > 0; left--) {
      try {
        loaded.next().close();
      } catch (IllegalStateException _) {
        // Nobody needs this batch now, and whoever loads it again will hear why it failed.
      }
    }
  }
}
