import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.MeshShape;
import dev.weft.train.GradientBuckets;
import dev.weft.train.Shard;
import dev.weft.train.ShardedOptimizer;
import dev.weft.train.WeightedAverages;
import java.lang.foreign.MemorySegment;
import java.util.Random;

/**
 * One rank's part of the network y = sum of v * tanh(w . x) over its hidden units. The model axis
 * divides the units. The data axis divides each batch, and the optimiser's momentum.
 */
final class MeshNetwork implements AutoCloseable {
  private static final int INPUTS = 34;

  /** Each unit is one parameter: its w, then its v. */
  private static final int ROW = INPUTS + 1;

  private static final int UNITS = 96;
  private static final int BATCH = 128;
  private static final float RATE = 0.02f;
  private static final float DECAY = 0.9f;

  private final Group world;
  private final DeviceMesh mesh;
  private final Group data;
  private final Group model;
  private final int units;
  private final ShardedOptimizer optimizer;
  private final float[] momentum;

  MeshNetwork(Group world, float[] state) {
    this.world = world;
    mesh = DeviceMesh.of(world, MeshShape.parse("data=-1, model=" + (2 - world.size() % 2)));
    data = mesh.group(world, "data");
    model = mesh.group(world, "model");
    units = UNITS / model.size();
    GradientBuckets.Builder parameters = GradientBuckets.builder(data).bucketBytes(4096);
    for (int unit = 0; unit < units; unit++) {
      parameters.add("unit " + unit, ROW);
    }
    optimizer = parameters.buildSharded();
    for (int unit = 0; unit < units; unit++) {
      MemorySegment.copy(state, place(unit), optimizer.weights(unit), JAVA_FLOAT, 0, ROW);
    }
    momentum = new float[(int) optimizer.stateSize()];
    for (Shard shard : optimizer.shards()) {
      System.arraycopy(
          state,
          UNITS * ROW + place(shard),
          momentum,
          (int) shard.stateOffset(),
          (int) shard.size());
    }
  }

  /** All weights, then all momentum. */
  static float[] initialState() {
    float[] state = new float[2 * UNITS * ROW];
    Random random = new Random(1);
    for (int i = 0; i < UNITS * ROW; i++) {
      state[i] = (float) random.nextGaussian(0, 0.1);
    }
    return state;
  }

  DeviceMesh mesh() {
    return mesh;
  }

  /** Trains on one batch, which does not depend on the mesh, and returns its mean squared error. */
  double step(long step) {
    int first = BATCH * data.rank() / data.size();
    float[][] inputs = new float[BATCH * (data.rank() + 1) / data.size() - first][];
    float[][] hidden = new float[inputs.length][units];
    float[] errors = new float[inputs.length];
    for (int s = 0; s < inputs.length; s++) {
      inputs[s] = sample(step * BATCH + first + s);
      errors[s] = forward(inputs[s], hidden[s]);
    }
    model.allReduce(errors, ReduceOp.SUM);
    double loss = 0;
    for (int s = 0; s < inputs.length; s++) {
      errors[s] -= (float) (Math.tanh(2 * inputs[s][0] - inputs[s][1]) + 0.5 * inputs[s][2]);
      loss += errors[s] * errors[s] / inputs.length;
    }

    // Each bucket is on its way while the next one is computed.
    GradientBuckets gradients = optimizer.gradients();
    gradients.weigh(inputs.length);
    for (int unit = units - 1; unit >= 0; unit--) {
      gradients.gradient(unit).copyFrom(backward(unit, inputs, hidden, errors));
      gradients.ready(unit);
    }
    gradients.finish();
    optimizer.step(this::update);
    return WeightedAverages.average(data, loss, inputs.length);
  }

  /** Collects the whole state on every rank: each number has one owner, and the others add zero. */
  float[] state() {
    float[] state = new float[2 * UNITS * ROW];
    for (Shard shard : optimizer.shards()) {
      int size = (int) shard.size();
      MemorySegment.copy(shard.weights(), JAVA_FLOAT, 0, state, place(shard), size);
      System.arraycopy(
          momentum, (int) shard.stateOffset(), state, UNITS * ROW + place(shard), size);
    }
    world.allReduce(state, ReduceOp.SUM);
    return state;
  }

  private float forward(float[] input, float[] hidden) {
    float output = 0;
    for (int unit = 0; unit < units; unit++) {
      float sum = 0;
      for (int i = 0; i < INPUTS; i++) {
        sum += weight(unit, i) * input[i];
      }
      hidden[unit] = (float) Math.tanh(sum);
      output += weight(unit, INPUTS) * hidden[unit];
    }
    return output;
  }

  private MemorySegment backward(int unit, float[][] inputs, float[][] hidden, float[] errors) {
    float[] row = new float[ROW];
    for (int s = 0; s < inputs.length; s++) {
      float activation = hidden[s][unit];
      float slope =
          errors[s] / inputs.length * weight(unit, INPUTS) * (1 - activation * activation);
      for (int i = 0; i < INPUTS; i++) {
        row[i] += slope * inputs[s][i];
      }
      row[INPUTS] += errors[s] / inputs.length * activation;
    }
    return MemorySegment.ofArray(row);
  }

  private void update(Shard shard) {
    MemorySegment weights = shard.weights();
    for (int i = 0; i < shard.size(); i++) {
      int at = (int) shard.stateOffset() + i;
      momentum[at] = DECAY * momentum[at] + shard.gradients().getAtIndex(JAVA_FLOAT, i);
      weights.setAtIndex(JAVA_FLOAT, i, weights.getAtIndex(JAVA_FLOAT, i) - RATE * momentum[at]);
    }
  }

  private static float[] sample(long number) {
    Random random = new Random(number * 0x9e37_79b9_7f4a_7c15L);
    float[] input = new float[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
      input[i] = random.nextFloat(-1, 1);
    }
    return input;
  }

  private float weight(int unit, int index) {
    return optimizer.weights(unit).getAtIndex(JAVA_FLOAT, index);
  }

  /** Where a unit's weights are in the whole state. */
  private int place(int unit) {
    return (model.rank() * units + unit) * ROW;
  }

  private int place(Shard shard) {
    return place(shard.parameter()) + (int) shard.offset();
  }

  @Override
  public void close() {
    optimizer.close();
    data.close();
    model.close();
  }
}
