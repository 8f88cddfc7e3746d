import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.Group;
import dev.weft.train.GradientBuckets;
import dev.weft.train.WeightedAverages;
import java.lang.foreign.MemorySegment;
import java.util.Random;

/** A classifier with one hidden layer of tanh units, and the cross-entropy loss. */
final class Perceptron {
  private static final int INPUTS = LabelledImages.PIXELS;
  private static final int UNITS = 64;
  private static final int CLASSES = LabelledImages.CLASSES;

  private final MemorySegment hiddenWeights;
  private final MemorySegment outputWeights;

  /** Every rank draws the same first weights. */
  Perceptron(MemorySegment hiddenWeights, MemorySegment outputWeights) {
    this.hiddenWeights = hiddenWeights;
    this.outputWeights = outputWeights;
    Random random = new Random(1);
    for (MemorySegment weights : weights()) {
      for (long i = 0; i < weights.byteSize() / Float.BYTES; i++) {
        weights.setAtIndex(JAVA_FLOAT, i, (float) random.nextGaussian(0, 0.05));
      }
    }
  }

  static GradientBuckets.Builder parameters(Group group) {
    return GradientBuckets.builder(group)
        .add("hidden", INPUTS + 1, UNITS)
        .add("output", UNITS + 1, CLASSES)
        .bucketBytes(1024);
  }

  MemorySegment[] weights() {
    return new MemorySegment[] {hiddenWeights, outputWeights};
  }

  /** Computes the gradients of a batch, and marks each as soon as it is there. */
  void train(
      LabelledImages data, long[] batch, WeightedAverages metrics, GradientBuckets gradients) {
    DenseLayer hidden = new DenseLayer(hiddenWeights, INPUTS, UNITS);
    DenseLayer output = new DenseLayer(outputWeights, UNITS, CLASSES);
    float[][] images = new float[batch.length][];
    float[][] units = new float[batch.length][];
    float[][] errors = new float[batch.length][];
    for (int s = 0; s < batch.length; s++) {
      images[s] = data.image(batch[s]);
      units[s] = tanh(hidden.forward(images[s]));
      errors[s] = score(output.forward(units[s]), data.label(batch[s]), metrics);
    }
    output.writeGradient(units, errors, gradients.gradient("output"));
    gradients.ready("output");
    for (int s = 0; s < batch.length; s++) {
      errors[s] = output.backward(errors[s]);
      for (int u = 0; u < UNITS; u++) {
        errors[s][u] *= 1 - units[s][u] * units[s][u];
      }
    }
    hidden.writeGradient(images, errors, gradients.gradient("hidden"));
    gradients.ready("hidden");
  }

  void evaluate(LabelledImages data, long[] batch, WeightedAverages metrics) {
    DenseLayer hidden = new DenseLayer(hiddenWeights, INPUTS, UNITS);
    DenseLayer output = new DenseLayer(outputWeights, UNITS, CLASSES);
    for (long image : batch) {
      score(output.forward(tanh(hidden.forward(data.image(image)))), data.label(image), metrics);
    }
  }

  /** Notes the metrics, and returns the loss's gradient at the logits. */
  private static float[] score(float[] logits, int label, WeightedAverages metrics) {
    int best = 0;
    double sum = 0;
    for (int c = 0; c < CLASSES; c++) {
      best = logits[c] > logits[best] ? c : best;
      sum += Math.exp(logits[c]);
    }
    metrics.add("loss", Math.log(sum) - logits[label], 1);
    metrics.add("accuracy", best == label ? 1 : 0, 1);
    float[] errors = new float[CLASSES];
    for (int c = 0; c < CLASSES; c++) {
      errors[c] = (float) (Math.exp(logits[c]) / sum - (c == label ? 1 : 0));
    }
    return errors;
  }

  private static float[] tanh(float[] values) {
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) Math.tanh(values[i]);
    }
    return values;
  }
}
