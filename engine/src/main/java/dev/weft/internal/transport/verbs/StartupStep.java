package dev.weft.internal.transport.verbs;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** Runs a step of the start-up on every rank, so that one rank's error becomes everyone's. */
final class StartupStep {
  private static final byte DONE = 0;
  private static final byte BAD_INPUT = 1;
  private static final byte FAILED = 2;

  private StartupStep() {}

  /** Returns every rank's result, or throws the error of the lowest rank that had one. */
  static List<byte[]> run(ControlChannel control, Supplier<byte[]> step) {
    byte[] mine;
    try {
      mine = tagged(DONE, step.get());
    } catch (IllegalArgumentException e) {
      mine = tagged(BAD_INPUT, String.valueOf(e.getMessage()).getBytes(StandardCharsets.UTF_8));
    } catch (FabricException e) {
      mine = tagged(FAILED, e.reason().getBytes(StandardCharsets.UTF_8));
    }
    List<byte[]> results = new ArrayList<>();
    List<Integer> failed = new ArrayList<>();
    List<byte[]> gathered = control.allGather(mine);
    for (int rank = 0; rank < gathered.size(); rank++) {
      byte[] bytes = gathered.get(rank);
      results.add(Arrays.copyOfRange(bytes, 1, bytes.length));
      if (bytes[0] != DONE) {
        failed.add(rank);
      }
    }
    if (failed.isEmpty()) {
      return results;
    }
    int first = failed.getFirst();
    String message =
        "RDMA cannot start on rank "
            + first
            + " ("
            + control.hostName(first)
            + "): "
            + new String(results.get(first), StandardCharsets.UTF_8);
    if (gathered.get(first)[0] == BAD_INPUT) {
      throw new IllegalArgumentException(message);
    }
    throw new WeftException(message, failed);
  }

  private static byte[] tagged(byte tag, byte[] body) {
    byte[] bytes = new byte[body.length + 1];
    bytes[0] = tag;
    System.arraycopy(body, 0, bytes, 1, body.length);
    return bytes;
  }
}
