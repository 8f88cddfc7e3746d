package dev.weft.djl;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The running means and variances of batch normalisation, which each forward pass changes. */
final class RunningStatistics {
  private final List<Replica.Entry> entries;

  /** What all ranks held after the last step. Doubles keep an unchanged value from drifting. */
  private final double[] agreed;

  RunningStatistics(List<Replica.Entry> entries) {
    this.entries = entries;
    agreed = new double[Math.toIntExact(entries.stream().mapToLong(e -> e.weights.size()).sum())];
  }

  /** Takes the present values for those of all ranks. */
  void adopt() {
    read(1);
  }

  /** Averages them, with each rank's fraction of the step's examples as its weight. */
  void average(Group group, double myFraction) {
    if (agreed.length > 0) {
      read(myFraction);
      group.allReduce(agreed, ReduceOp.SUM);
      restore();
    }
  }

  /** Undoes the forward passes since the last average. */
  void restore() {
    int next = 0;
    for (Replica.Entry entry : entries) {
      MemorySegment memory = Tensors.memoryOf(entry.weights);
      for (long at = 0; at < memory.byteSize(); at += Float.BYTES) {
        memory.set(JAVA_FLOAT_UNALIGNED, at, (float) agreed[next++]);
      }
    }
  }

  private void read(double weight) {
    int next = 0;
    for (Replica.Entry entry : entries) {
      MemorySegment memory = Tensors.memoryOf(entry.weights);
      for (long at = 0; at < memory.byteSize(); at += Float.BYTES) {
        agreed[next++] = weight == 0 ? 0 : weight * memory.get(JAVA_FLOAT_UNALIGNED, at);
      }
    }
  }
}
