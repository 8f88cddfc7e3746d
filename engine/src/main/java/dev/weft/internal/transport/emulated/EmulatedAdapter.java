package dev.weft.internal.transport.emulated;

/** One rank's emulated network card, which outlives the jobs that open it. */
final class EmulatedAdapter {
  final int rank;
  final String name;

  /** The cable or switch: two adapters reach each other if they share it. */
  final Object wire;

  boolean up = true;
  int queuePairs;
  long registeredBytes;
  long bytesSent;

  EmulatedAdapter(int rank, String name, Object wire) {
    this.rank = rank;
    this.name = name;
    this.wire = wire;
  }

  boolean reaches(EmulatedAdapter other) {
    return up && other.up && wire.equals(other.wire);
  }
}
