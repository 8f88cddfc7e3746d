package dev.weft.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.weft.DType;
import dev.weft.train.Elastic;
import java.lang.foreign.Arena;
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

  /**
   * Declares a tensor's memory as state of a job. A second tensor on the same memory keeps it alive
   * for as long as the job can write to it, whatever becomes of the first.
   */
  @SuppressWarnings("restricted")
  static void register(Elastic job, String name, NDArray tensor) {
    if (tensor.size() == 0) {
      return;
    }
    NDArray alias = tensor.stopGradient();
    alias.detach();
    NDScope.unregister(alias);
    MemorySegment memory = memoryOf(alias).reinterpret(Arena.ofAuto(), _ -> alias.close());
    if (tensor.getDataType() == DataType.FLOAT32) {
      job.state(name, memory, DType.F32, tensor.getShape().getShape());
    } else {
      job.state(name, memory);
    }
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
