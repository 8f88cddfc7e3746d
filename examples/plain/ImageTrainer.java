import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.train.Compression;
import dev.weft.train.DistributedSampler;
import dev.weft.train.GradientBuckets;
import dev.weft.train.Replicas;
import dev.weft.train.ShardedOptimizer;
import dev.weft.train.WeightedAverages;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.function.DoubleConsumer;

/**
 * Trains a small network on Fashion-MNIST, with the same global batches on any number of ranks.
 *
 * <pre>weft run -np 2 ImageTrainer.java [sharded] [bf16|f16|fp8]</pre>
 */
public class ImageTrainer {
  private static final int EPOCHS = 2;
  private static final int BATCH = 128;
  private static final double FIRST_RATE = 0.05;
  private static final float DECAY = 0.9f;

  public static void main(String[] args) throws IOException {
    boolean sharded = false;
    Compression compression = Compression.NONE;
    for (String argument : args) {
      switch (argument.toLowerCase(Locale.ROOT)) {
        case "sharded" -> sharded = true;
        case "bf16" -> compression = Compression.BF16;
        case "f16" -> compression = Compression.F16;
        case "fp8" -> compression = Compression.FP8;
        default -> {
          System.err.println("'" + argument + "' is none of sharded, bf16, f16 and fp8");
          System.exit(2);
        }
      }
    }
    try (Group world = Weft.init()) {
      GradientBuckets.Builder parameters = Perceptron.parameters(world).compression(compression);
      if (sharded) {
        trainSharded(world, parameters);
      } else {
        trainReplicated(world, parameters);
      }
    }
  }

  /** Every rank updates all weights, and keeps all the momentum. */
  private static void trainReplicated(Group world, GradientBuckets.Builder parameters)
      throws IOException {
    try (GradientBuckets gradients = parameters.build()) {
      int hidden = (int) (gradients.gradient("hidden").byteSize() / Float.BYTES);
      int output = (int) (gradients.gradient("output").byteSize() / Float.BYTES);
      MemorySegment hiddenWeights = MemorySegment.ofArray(new float[hidden]);
      MemorySegment outputWeights = MemorySegment.ofArray(new float[output]);
      float[] momentum = new float[hidden + output];
      DoubleConsumer step =
          rate -> {
            update(hiddenWeights, gradients.gradient("hidden"), momentum, 0, rate);
            update(outputWeights, gradients.gradient("output"), momentum, hidden, rate);
          };
      Perceptron network = new Perceptron(hiddenWeights, outputWeights);
      train(world, network, gradients, step);
      report(world, network, momentum);
    }
  }

  /** Each rank updates its share of the weights, and keeps only their momentum. */
  private static void trainSharded(Group world, GradientBuckets.Builder parameters)
      throws IOException {
    try (ShardedOptimizer optimizer = parameters.buildSharded()) {
      float[] momentum = new float[(int) optimizer.stateSize()];
      DoubleConsumer step =
          rate ->
              optimizer.step(
                  shard ->
                      update(
                          shard.weights(), shard.gradients(), momentum, shard.stateOffset(), rate));
      Perceptron network = new Perceptron(optimizer.weights("hidden"), optimizer.weights("output"));
      train(world, network, optimizer.gradients(), step);
      report(world, network, momentum);
    }
  }

  private static void train(
      Group world, Perceptron network, GradientBuckets gradients, DoubleConsumer optimizerStep)
      throws IOException {
    LabelledImages data = new LabelledImages("train");
    DistributedSampler sampler = DistributedSampler.of(world, data.size(), BATCH, 1);
    WeightedAverages metrics = new WeightedAverages();
    long steps = EPOCHS * sampler.stepsPerEpoch();
    for (long step = 0; step < steps; step++) {
      long[] batch = sampler.batch(step);
      gradients.weigh(batch.length);
      network.train(data, batch, metrics, gradients);
      gradients.finish();
      gradients.clipNorm(2);
      optimizerStep.accept(FIRST_RATE * (steps - step) / steps);
      if (step % 50 == 0) {
        Double loss = metrics.average(world).get("loss");
        if (world.rank() == 0) {
          System.out.println(String.format(Locale.ROOT, "step %d: loss %.7f", step, loss));
        }
      }
    }
  }

  private static void update(
      MemorySegment weights, MemorySegment gradients, float[] momentum, long offset, double rate) {
    int size = (int) (weights.byteSize() / Float.BYTES);
    for (int i = 0; i < size; i++) {
      int at = (int) offset + i;
      momentum[at] = DECAY * momentum[at] + gradients.getAtIndex(JAVA_FLOAT, i);
      float weight = weights.getAtIndex(JAVA_FLOAT, i);
      weights.setAtIndex(JAVA_FLOAT, i, weight - (float) rate * momentum[at]);
    }
  }

  private static void report(Group world, Perceptron network, float[] momentum) throws IOException {
    Replicas.check(world, network.weights());
    LabelledImages data = new LabelledImages("t10k");
    WeightedAverages metrics = new WeightedAverages();
    network.evaluate(
        data, DistributedSampler.of(world, data.size(), data.size(), 1).batch(0), metrics);
    System.out.println(
        String.format(
            Locale.ROOT,
            "rank %d: accuracy %.4f with identical weights, and momentum for %d",
            world.rank(),
            metrics.average(world).get("accuracy"),
            momentum.length));
  }
}
