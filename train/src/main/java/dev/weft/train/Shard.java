package dev.weft.train;

import java.lang.foreign.MemorySegment;

/** The consecutive elements of one parameter that this rank updates. */
public final class Shard {
  private final int parameter;
  private final String name;
  private final long offset;
  private final long stateOffset;
  private final MemorySegment weights;
  private final MemorySegment gradients;

  Shard(
      int parameter,
      String name,
      long offset,
      long stateOffset,
      MemorySegment weights,
      MemorySegment gradients) {
    this.parameter = parameter;
    this.name = name;
    this.offset = offset;
    this.stateOffset = stateOffset;
    this.weights = weights;
    this.gradients = gradients;
  }

  /** {@return the parameter's place in the order in which it was added, from 0} */
  public int parameter() {
    return parameter;
  }

  /** {@return the parameter's name} */
  public String name() {
    return name;
  }

  /** {@return the index of the first element within the whole parameter} */
  public long offset() {
    return offset;
  }

  /** {@return the first element's index in an array of {@link ShardedOptimizer#stateSize}} */
  public long stateOffset() {
    return stateOffset;
  }

  /** {@return the number of elements, at least 1} */
  public long size() {
    return weights.byteSize() / Float.BYTES;
  }

  /** {@return the elements' weights, as F32} */
  public MemorySegment weights() {
    return weights;
  }

  /** {@return the elements' averaged gradients, as F32} */
  public MemorySegment gradients() {
    return gradients;
  }

  @Override
  public String toString() {
    return name + "[" + offset + ", " + (offset + size()) + ")";
  }
}
