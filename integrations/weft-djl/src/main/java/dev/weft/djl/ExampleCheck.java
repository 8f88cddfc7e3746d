package dev.weft.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Record;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * Checks on a sample that the ranks hold the same examples in the same order. If they did not, as
 * after an unseeded {@code randomSplit}, they would train on each other's validation data.
 */
final class ExampleCheck {
  private static final int SAMPLES = 16;

  /** Ranks may round differently as they decode or normalise their data. */
  private static final double TOLERANCE = 1e-3;

  /** Enough to find out that a dataset changes an example at random, even if only now and then. */
  private static final int REREADINGS = 4;

  private ExampleCheck() {}

  /** Throws on every rank if the datasets differ. They must have been prepared. */
  static void require(Group group, RandomAccessDataset dataset, NDManager manager)
      throws IOException {
    if (group.size() == 1) {
      return;
    }
    Agreement.require(
        group, List.of(dataset.size() + " examples"), "Give every rank the whole dataset");
    double[] mine = summarize(dataset, manager);
    double[] first = mine.clone();
    group.broadcast(MemorySegment.ofArray(first), 0);
    long odd = -1;
    for (int i = 0; i < mine.length; i++) {
      if (Math.abs(mine[i] - first[i]) > TOLERANCE * first[i]) {
        odd = (long) group.rank() * SAMPLES + i;
      }
    }
    odd = group.allReduce(odd, ReduceOp.MAX);
    if (odd >= 0
        && group.allReduce(isRandom(dataset, manager, mine) ? 1L : 0L, ReduceOp.MAX) == 0) {
      throw new IllegalArgumentException(
          ("Rank 0 and rank %d have different data as example %d. Give every rank the same examples"
                  + " in the same order: sort lists of files, and before randomSplit() call"
                  + " Engine.getInstance().setRandomSeed() with the same seed on every rank.")
              .formatted(odd / SAMPLES, indexOf((int) (odd % SAMPLES), mine.length, dataset)));
    }
  }

  private static boolean isRandom(RandomAccessDataset dataset, NDManager manager, double[] seen)
      throws IOException {
    for (int reading = 0; reading < REREADINGS; reading++) {
      if (!Arrays.equals(summarize(dataset, manager), seen)) {
        return true;
      }
    }
    return false;
  }

  private static long indexOf(int sample, int samples, RandomAccessDataset dataset) {
    return dataset.size() / samples * sample;
  }

  private static double[] summarize(RandomAccessDataset dataset, NDManager manager)
      throws IOException {
    double[] sums = new double[(int) Math.min(SAMPLES, dataset.size())];
    for (int i = 0; i < sums.length; i++) {
      try (NDManager scratch = manager.newSubManager()) {
        Record example = dataset.get(scratch, indexOf(i, sums.length, dataset));
        sums[i] = sumOf(example.getData(), scratch) + sumOf(example.getLabels(), scratch);
      }
    }
    return sums;
  }

  /** The weights vary, so that one-hot vectors differ. */
  private static double sumOf(NDList tensors, NDManager scratch) {
    double sum = 0;
    for (NDArray tensor : tensors) {
      if (tensor.getDataType() != DataType.STRING) {
        NDArray converted = tensor.toType(DataType.FLOAT32, false);
        if (converted != tensor) {
          converted.attach(scratch);
        }
        float[] values = converted.toFloatArray();
        for (int i = 0; i < values.length; i++) {
          sum += Float.isFinite(values[i]) ? Math.abs(values[i]) * (1.0 + i % 31) : 0;
        }
      }
    }
    return sum;
  }
}
