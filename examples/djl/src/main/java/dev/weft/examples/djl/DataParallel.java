package dev.weft.examples.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.GradientCollector;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * Makes a DJL block on the PyTorch CPU engine data-parallel. Copy this class into a trainer, create
 * it once the block is initialised, and call {@link #averageGradients} between {@code backward} and
 * {@code step}.
 */
public final class DataParallel implements AutoCloseable {
  private static final long ALIGNMENT = 64;

  private final Group group;
  private final Arena arena;
  private final List<NDArray> trained = new ArrayList<>();
  private final List<NDArray> statistics = new ArrayList<>();
  private final MemorySegment gradients;

  /**
   * Gives every rank rank 0's weights, and moves the block's gradients into one buffer in an arena,
   * from where they are reduced with no copy.
   */
  public DataParallel(Group group, Block block) {
    this.group = group;
    long bytes = 0;
    // This order is the same in every process, unlike the one in which an optimiser visits them.
    for (Parameter parameter : block.getParameters().values()) {
      NDArray weights = parameter.getArray();
      group.broadcast(memoryOf(weights), 0);
      boolean statistic =
          parameter.getType() == Parameter.Type.RUNNING_MEAN
              || parameter.getType() == Parameter.Type.RUNNING_VAR;
      if ((statistic || parameter.requiresGradient())
          && weights.getDataType() != DataType.FLOAT32) {
        throw new IllegalArgumentException(
            parameter.getName() + " is " + weights.getDataType() + "; use FLOAT32 parameters");
      } else if (statistic) {
        statistics.add(weights);
      } else if (parameter.requiresGradient()) {
        trained.add(weights);
        bytes += paddedBytes(weights);
      }
    }
    createGradients(trained);
    arena = group.newArena();
    try {
      gradients = arena.allocate(bytes, ALIGNMENT);
      moveGradients();
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Replaces every gradient, and every running statistic, with its mean over the ranks. */
  public void averageGradients() {
    group.allReduce(gradients, DType.F32, ReduceOp.AVG);
    if (!statistics.isEmpty()) {
      List<MemorySegment> bucket = statistics.stream().map(DataParallel::memoryOf).toList();
      group.allReduce(bucket, DType.F32, ReduceOp.AVG);
    }
  }

  /** Moves the gradients out first, because PyTorch does not notice when the arena closes. */
  @Override
  public void close() {
    if (arena.scope().isAlive()) {
      for (NDArray weights : trained) {
        if (!weights.isReleased()) {
          NDArray gradient = weights.getGradient();
          gradient.set(gradient.toFloatArray());
        }
      }
      arena.close();
    }
  }

  private void moveGradients() {
    long offset = 0;
    for (NDArray weights : trained) {
      MemorySegment place = gradients.asSlice(offset, weights.size() * Float.BYTES);
      weights.getGradient().set(place.asByteBuffer().order(ByteOrder.nativeOrder()));
      if (memoryOf(weights.getGradient()).address() != place.address()) {
        throw new IllegalStateException(
            "the engine copied a gradient instead of moving it; use the PyTorch engine on the CPU");
      }
      offset += paddedBytes(weights);
    }
  }

  /** Until a first backward pass, DJL answers getGradient() with zeros that belong to nothing. */
  private static void createGradients(List<NDArray> trained) {
    for (NDArray weights : trained) {
      try (GradientCollector collector = weights.getManager().getEngine().newGradientCollector()) {
        collector.backward(weights.sum());
      }
    }
  }

  /** The tensor's own memory, not a copy. */
  private static MemorySegment memoryOf(NDArray tensor) {
    return MemorySegment.ofBuffer(tensor.toByteBuffer(true));
  }

  private static long paddedBytes(NDArray tensor) {
    return Math.ceilDiv(tensor.size() * Float.BYTES, ALIGNMENT) * ALIGNMENT;
  }
}
