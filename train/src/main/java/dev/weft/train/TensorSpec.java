package dev.weft.train;

import dev.weft.DType;
import java.util.List;

/** A whole tensor of a checkpoint, however it is divided among ranks and files. */
record TensorSpec(String name, DType type, List<Long> shape) {
  /** Whether no length is negative, and the size in bytes fits a long. */
  boolean isPossible() {
    try {
      return shape.stream().allMatch(length -> length >= 0) && bytes() >= 0;
    } catch (ArithmeticException e) {
      return false;
    }
  }

  long elements() {
    return shape.stream().reduce(1L, Math::multiplyExact);
  }

  long bytes() {
    return Math.multiplyExact(elements(), type.byteSize());
  }

  @Override
  public String toString() {
    return "'" + name + "' as " + type + " " + shape;
  }
}
