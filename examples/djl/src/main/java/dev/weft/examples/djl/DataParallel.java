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
public final class DataParallel {
  private static final long ALIGNMENT = 64;

  private final Group group;
  private final MemorySegment gradients;

  /**
   * Gives every rank rank 0's weights, and moves the block's gradients into one buffer in the
   * arena, from where they are reduced with no copy.
   *
   * @param arena from {@link Group#newArena}; it must stay open for as long as the block trains,
   *     because PyTorch does not notice when it closes
   */
  public DataParallel(Group group, Arena arena, Block block) {
    this.group = group;
    List<NDArray> trained = new ArrayList<>();
    long bytes = 0;
    // This order is the same in every process, unlike the one in which an optimiser visits them.
    for (Parameter parameter : block.getParameters().values()) {
      NDArray weights = parameter.getArray();
      group.broadcast(memoryOf(weights), 0);
      if (parameter.requiresGradient()) {
        if (weights.getDataType() != DataType.FLOAT32) {
          throw new IllegalArgumentException(
              parameter.getName() + " is " + weights.getDataType() + "; use FLOAT32 parameters");
        }
        trained.add(weights);
        bytes += paddedBytes(weights);
      }
    }
    createGradients(trained);
    gradients = arena.allocate(bytes, ALIGNMENT);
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

  /** Replaces every gradient with its mean over the ranks. */
  public void averageGradients() {
    group.allReduce(gradients, DType.F32, ReduceOp.AVG);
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
