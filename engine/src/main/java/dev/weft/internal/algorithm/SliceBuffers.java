package dev.weft.internal.algorithm;

/**
 * Memory that stands in for a call's buffers, one slice at a time. Inputs are asked for in order,
 * and so are outputs, but one direction may run ahead of the other. The pieces have the lengths
 * that {@link SliceExecutor#describe} gives.
 */
public interface SliceBuffers {
  /** Waits for a slice's input. The previous input is no longer in use. */
  Blocks input(long slice);

  /** Waits for room for a slice's output. */
  Blocks output(long slice);

  /** Takes back a slice's output, which has been written. */
  void outputWritten(long slice);
}
