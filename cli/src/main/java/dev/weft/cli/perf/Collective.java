package dev.weft.cli.perf;

import java.util.Locale;

/** What {@code weft perf} can time, with nccl-tests' conventions for sizes and bandwidth. */
enum Collective {
  ALL_REDUCE,
  REDUCE_SCATTER,
  ALL_GATHER,
  BROADCAST,
  REDUCE,
  GATHER,
  SCATTER,
  ALL_TO_ALL,
  REDUCE_SCATTER_V,
  ALL_GATHER_V,
  ALL_TO_ALL_V,
  SEND_RECV,
  BARRIER;

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  boolean reduces() {
    return this == ALL_REDUCE
        || this == REDUCE
        || this == REDUCE_SCATTER
        || this == REDUCE_SCATTER_V;
  }

  boolean hasRoot() {
    return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
  }

  boolean isUneven() {
    return this == REDUCE_SCATTER_V || this == ALL_GATHER_V || this == ALL_TO_ALL_V;
  }

  boolean hasInPlaceForm() {
    return this != ALL_TO_ALL && this != ALL_TO_ALL_V && this != SEND_RECV && this != BARRIER;
  }

  /** Whether the larger buffer is one block per rank. */
  boolean hasBlocks() {
    return switch (this) {
      case ALL_REDUCE, BROADCAST, REDUCE, SEND_RECV, BARRIER -> false;
      default -> true;
    };
  }

  /** The table's count: all elements, or those of one block, which is a multiple of 16 bytes. */
  long count(long requestedBytes, int elementBytes, int ranks) {
    return hasBlocks()
        ? requestedBytes / ranks / 16 * 16 / elementBytes
        : requestedBytes / elementBytes;
  }

  /** Bus bandwidth over algorithm bandwidth. */
  double busFactor(int ranks) {
    double others = (ranks - 1.0) / ranks;
    if (this == ALL_REDUCE) {
      return 2 * others;
    }
    return hasBlocks() ? others : 1;
  }
}
