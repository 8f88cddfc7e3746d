package dev.weft.internal.recorder.dump;

import java.util.List;

/**
 * What a call asked for, in PyTorch's terms: one shape and one type name for each tensor. Ranks are
 * those of the group, and -1 where there is none or it is unknown; so is an empty operator. The
 * label is the user's text, and empty if the call has none.
 */
public record RecordedArguments(
    String backend,
    String operation,
    boolean isP2p,
    List<List<Long>> inputSizes,
    List<List<Long>> outputSizes,
    List<String> inputTypes,
    List<String> outputTypes,
    String reduceOp,
    int root,
    int self,
    int destination,
    int source,
    String label) {

  /** The backend in Weft's own dumps. */
  public static final String WEFT = "weft";

  public long inputElements() {
    return elements(inputSizes);
  }

  public long outputElements() {
    return elements(outputSizes);
  }

  /** The element types of the inputs, or of the outputs if there is no input. */
  public List<String> types() {
    return (inputTypes.isEmpty() ? outputTypes : inputTypes).stream().distinct().toList();
  }

  /** The operation with its peers, as in {@code send 0->1}. */
  public String title() {
    return operation
        + (destination < 0 ? "" : " " + self + "->" + destination)
        + (source < 0 ? "" : " " + self + "<-" + source);
  }

  /** The same call with other tensors. */
  public RecordedArguments withTensors(
      List<List<Long>> inSizes, List<List<Long>> outSizes, List<String> in, List<String> out) {
    return new RecordedArguments(
        backend,
        operation,
        isP2p,
        inSizes,
        outSizes,
        in,
        out,
        reduceOp,
        root,
        self,
        destination,
        source,
        label);
  }

  private static long elements(List<List<Long>> shapes) {
    long total = 0;
    for (List<Long> shape : shapes) {
      long product = 1;
      for (long extent : shape) {
        product *= extent;
      }
      total += product;
    }
    return total;
  }
}
