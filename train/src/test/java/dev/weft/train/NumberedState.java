package dev.weft.train;

import dev.weft.DType;
import dev.weft.Group;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A replicated and a sharded tensor, whose every element follows from its index and a step. */
final class NumberedState {
  private final int[] weights;
  private final long[] moments;
  private final byte[] flags = new byte[3];
  private final int first;
  final CheckpointState state = new CheckpointState();

  NumberedState(Group group, int elements) {
    first = (int) ((long) elements * group.rank() / group.size());
    weights = new int[elements];
    moments = new long[(int) ((long) elements * (group.rank() + 1) / group.size()) - first];
    state
        .replicated("flags", MemorySegment.ofArray(flags), DType.U8)
        .replicated("weights", MemorySegment.ofArray(weights), DType.I32)
        .sharded("moments", MemorySegment.ofArray(moments), DType.I64, first, elements);
  }

  /** Step 0 is all zeros. */
  CheckpointState at(long step) {
    Arrays.setAll(weights, i -> (int) step * (i + 1));
    Arrays.setAll(moments, i -> -step * (first + i + 1));
    Arrays.fill(flags, (byte) step);
    return state;
  }

  void requireAt(long step) {
    boolean same = flags[0] == (byte) step && flags[2] == (byte) step;
    for (int i = 0; i < weights.length; i++) {
      same &= weights[i] == (int) step * (i + 1);
    }
    for (int i = 0; i < moments.length; i++) {
      same &= moments[i] == -step * (first + i + 1);
    }
    if (!same) {
      throw new AssertionError("the state is not that of step " + step);
    }
  }
}
