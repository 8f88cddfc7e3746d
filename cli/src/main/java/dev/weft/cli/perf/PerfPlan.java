package dev.weft.cli.perf;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A checked request for a test. The launcher hands it to its ranks whole, so they parse no options.
 *
 * @param root a rank, or {@link #EVERY_ROOT}
 * @param unalign the elements by which buffers start past an aligned address
 * @param checks the untimed calls per size whose results are compared
 * @param cycles how often the whole table is run; 0 is without end
 * @param timeoutSeconds the limit for one call; 0 leaves it to WEFT_TIMEOUT
 */
record PerfPlan(
    Collective collective,
    Sizes sizes,
    List<DType> types,
    List<ReduceOp> ops,
    int root,
    BufferKind memory,
    int unalign,
    int checks,
    int cycles,
    int timeoutSeconds,
    Timing timing,
    Output output)
    implements Serializable {
  static final int EVERY_ROOT = -1;
  static final int AUTOMATIC = -1;

  /** How ranks' times are combined, in the order of nccl-tests' -a. */
  enum Average {
    RANK_0,
    MEAN,
    MIN,
    MAX
  }

  enum Barriers {
    NONE,
    AFTER_EACH_CALL,
    UNTIMED
  }

  record Sizes(long least, long most, long step, int factor) implements Serializable {
    List<Long> all() {
      List<Long> sizes = new ArrayList<>();
      long size = least;
      while (true) {
        sizes.add(size);
        if (factor > 1 ? size > most / factor || most == 0 : size > most - step) {
          return sizes;
        }
        size = factor > 1 ? Math.max(1, size * factor) : size + step;
      }
    }
  }

  record Timing(
      int iterations, int warmUps, int callsPerIteration, Barriers barriers, Average average)
      implements Serializable {}

  record Output(boolean json, @Nullable String jsonFile, boolean progress)
      implements Serializable {}

  /** The length of each of a rank's two buffers. */
  long bufferBytes() {
    return sizes.most() + (unalign + 1L) * Long.BYTES;
  }

  void checkRoot(int ranks) {
    if (root < EVERY_ROOT || root >= ranks) {
      throw new IllegalArgumentException(
          "-r is " + root + "; give a rank from 0 to " + (ranks - 1) + ", or all");
    }
  }

  String encode() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(this);
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  /** Reads what this rank's own launcher put on its command line. */
  static PerfPlan decode(String text) throws IOException, ClassNotFoundException {
    byte[] bytes = Base64.getDecoder().decode(text);
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      return (PerfPlan) in.readObject();
    }
  }
}
