package dev.weft.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** Views of PyTorch's tensors as segments, and the reverse. Neither keeps the other alive. */
final class Tensors {
  private Tensors() {}

  /** A contiguous tensor's own memory, and a copy of any other's. */
  static MemorySegment memoryOf(NDArray tensor) {
    return tensor.size() == 0
        ? MemorySegment.NULL
        : MemorySegment.ofBuffer(tensor.toByteBuffer(true));
  }

  /** DJL has no such query, but it makes a new copy each time that it is asked for the memory. */
  static boolean isContiguous(NDArray tensor) {
    long first = memoryOf(tensor).address();
    return memoryOf(tensor).address() == first;
  }

  /** A flat tensor on the given memory. */
  static NDArray over(NDManager manager, MemorySegment floats) {
    return manager.create(
        floats.asByteBuffer().order(ByteOrder.nativeOrder()),
        new Shape(floats.byteSize() / Float.BYTES),
        DataType.FLOAT32);
  }

  /** Makes a tensor use the given memory from now on, with its values, unless it does already. */
  static void move(NDArray tensor, MemorySegment place) {
    MemorySegment present = memoryOf(tensor);
    if (present.address() != place.address()) {
      place.copyFrom(present);
      tensor.set(place.asByteBuffer().order(ByteOrder.nativeOrder()));
    }
  }
}
