package dev.weft.internal.algorithm;

import dev.weft.internal.call.CallArguments;
import java.util.List;

/**
 * Runs calls one at a time, each as a series of slices that all ranks agree on. A slice reads and
 * writes at most {@link AlgorithmTable#SLICE_BYTES} each. That bounds all scratch, and lets a rank
 * stage memory that the CPU cannot reach without its peers knowing.
 */
public interface SliceExecutor {
  /** Runs a whole call on the buffers that it names. */
  void run(CallArguments call, long sequence);

  /** Begins a call, possibly by talking to peers, and returns its number of slices, at least 1. */
  long slices(CallArguments call, long sequence);

  /**
   * Lists the pieces of the call's buffers that a slice reads and writes, in any order of calls.
   */
  void describe(CallArguments call, long slice, Blocks in, Blocks out);

  /** Runs all slices of the call that {@link #slices} began, on other memory than its buffers. */
  void runSlices(CallArguments call, long slices, SliceBuffers buffers);

  /** After a failure: makes sure that no peer can write to the call's output through a window. */
  void cutOffPeers();

  /** The group ranks that the current call needs something from. Any thread may ask. */
  List<Integer> awaitedPeers();

  /** The traffic with each peer so far. Other threads get a recent answer. */
  default List<LinkProgress> linkProgress() {
    return List.of();
  }
}
