import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.mesh.DeviceMesh;
import dev.weft.mesh.MeshShape;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Random;

/**
 * One rank's part of the network y = sum of v * tanh(w . x) over its hidden units. The model axis
 * divides the units. The data axis divides each batch, and the optimiser's momentum.
 */
final class MeshNetwork implements AutoCloseable {
  private static final int INPUTS = 34;

  /** A unit's w, then its v. With these sizes, any number of ranks up to 8 divides a bucket. */
  private static final int ROW = INPUTS + 1;

  private static final int UNITS = 96;
  private static final int BUCKETS = 2;
  private static final int BATCH = 128;
  private static final float RATE = 0.02f;
  private static final float DECAY = 0.9f;

  private final Group world;
  private final DeviceMesh mesh;
  private final Group data;
  private final Group model;
  private final Arena arena;
  private final int units;
  private final int bucketFloats;
  private final int shardFloats;
  private final MemorySegment weights;
  private final MemorySegment gradients;

  /** Indexed like the weights, but this rank keeps only its shard of each bucket. */
  private final float[][] momentum;

  MeshNetwork(Group world, float[] state) {
    this.world = world;
    mesh = DeviceMesh.of(world, MeshShape.parse("data=-1, model=" + (2 - world.size() % 2)));
    data = mesh.group(world, "data");
    model = mesh.group(world, "model");
    arena = world.newArena();
    units = UNITS / model.size();
    bucketFloats = units * ROW / BUCKETS;
    shardFloats = bucketFloats / data.size();
    weights = arena.allocate(JAVA_FLOAT, (long) units * ROW);
    gradients = arena.allocate(JAVA_FLOAT, (long) units * ROW);
    MemorySegment.copy(state, model.rank() * units * ROW, weights, JAVA_FLOAT, 0, units * ROW);
    momentum = new float[BUCKETS][shardFloats];
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
      System.arraycopy(state, UNITS * ROW + placeInState(bucket), momentum[bucket], 0, shardFloats);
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
      loss += errors[s] * errors[s] / BATCH;
    }

    // Each bucket is on its way while the next one is computed.
    Work[] pending = new Work[BUCKETS];
    for (int b = 0; b < BUCKETS; b++) {
      for (int unit = b * units / BUCKETS; unit < (b + 1) * units / BUCKETS; unit++) {
        backward(unit, inputs, hidden, errors);
      }
      pending[b] =
          data.reduceScatterAsync(
              bucket(gradients, b), shard(gradients, b), DType.F32, ReduceOp.SUM);
    }
    for (int b = 0; b < BUCKETS; b++) {
      pending[b].await();
      update(shard(weights, b), shard(gradients, b), momentum[b]);
      pending[b] = data.allGatherAsync(shard(weights, b), bucket(weights, b));
    }
    for (Work work : pending) {
      work.await();
    }
    return data.allReduce(loss, ReduceOp.SUM);
  }

  /** Collects the whole state on every rank: each number has one owner, and the others add zero. */
  float[] state() {
    float[] state = new float[2 * UNITS * ROW];
    for (int b = 0; b < BUCKETS; b++) {
      MemorySegment.copy(shard(weights, b), JAVA_FLOAT, 0, state, placeInState(b), shardFloats);
      System.arraycopy(momentum[b], 0, state, UNITS * ROW + placeInState(b), shardFloats);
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

  private void backward(int unit, float[][] inputs, float[][] hidden, float[] errors) {
    float[] row = new float[ROW];
    for (int s = 0; s < inputs.length; s++) {
      float activation = hidden[s][unit];
      float slope = errors[s] / BATCH * weight(unit, INPUTS) * (1 - activation * activation);
      for (int i = 0; i < INPUTS; i++) {
        row[i] += slope * inputs[s][i];
      }
      row[INPUTS] += errors[s] / BATCH * activation;
    }
    MemorySegment.copy(row, 0, gradients, JAVA_FLOAT, 4L * unit * ROW, ROW);
  }

  private static void update(MemorySegment weights, MemorySegment gradients, float[] momentum) {
    for (int i = 0; i < momentum.length; i++) {
      momentum[i] = DECAY * momentum[i] + gradients.getAtIndex(JAVA_FLOAT, i);
      weights.setAtIndex(JAVA_FLOAT, i, weights.getAtIndex(JAVA_FLOAT, i) - RATE * momentum[i]);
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
    return weights.getAtIndex(JAVA_FLOAT, (long) unit * ROW + index);
  }

  private MemorySegment bucket(MemorySegment all, int bucket) {
    return all.asSlice(4L * bucket * bucketFloats, 4L * bucketFloats);
  }

  private MemorySegment shard(MemorySegment all, int bucket) {
    return bucket(all, bucket).asSlice(4L * data.rank() * shardFloats, 4L * shardFloats);
  }

  private int placeInState(int bucket) {
    return model.rank() * units * ROW + bucket * bucketFloats + data.rank() * shardFloats;
  }

  /** The groups first: closing them ends any call that still uses the arena. */
  @Override
  public void close() {
    data.close();
    model.close();
    arena.close();
  }
}
