package dev.weft.cli.perf;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Gives the lengths of one rank's buffers for one collective and size, and says which parts of
 * which inputs its output must hold. All figures count elements.
 */
final class BufferPlan {
  /** As the source of a span: the reduction of all ranks' inputs. */
  static final int REDUCED = -1;

  /** A run of the output that must equal a run of a rank's input. */
  record Span(long at, long length, int source, long sourceAt) {}

  final Collective collective;
  final int root;
  final long count;

  /** The length of the larger buffer on any rank. */
  final long total;

  private final int rank;
  private final int ranks;

  BufferPlan(Collective collective, long count, int root, int rank, int ranks) {
    this.collective = collective;
    this.count = count;
    this.root = root;
    this.rank = rank;
    this.ranks = ranks;
    total = collective.hasBlocks() ? count * ranks : count;
  }

  long inLength() {
    return gathers() ? block(rank, rank) : total;
  }

  long outLength() {
    return scatters() ? block(rank, rank) : total;
  }

  /** Where the input starts when both lie in one buffer. */
  long inPlaceInput() {
    return gathers() ? blockStart(rank, rank) : 0;
  }

  /** Where the output starts when both lie in one buffer. */
  long inPlaceOutput() {
    return scatters() ? blockStart(rank, rank) : 0;
  }

  /** The length of each of this rank's blocks, times {@code unit}. */
  long[] blocks(int unit) {
    long[] lengths = new long[ranks];
    Arrays.setAll(lengths, index -> block(rank, index) * unit);
    return lengths;
  }

  List<Span> expected() {
    Span reduced = new Span(0, outLength(), REDUCED, inPlaceOutput());
    return switch (collective) {
      case ALL_REDUCE, REDUCE_SCATTER, REDUCE_SCATTER_V -> List.of(reduced);
      case REDUCE -> rank == root ? List.of(reduced) : List.of();
      case BROADCAST -> rank == root ? List.of() : List.of(new Span(0, total, root, 0));
      case SCATTER -> List.of(new Span(0, count, root, inPlaceOutput()));
      case GATHER -> rank == root ? fromEveryRank() : List.of();
      case ALL_GATHER, ALL_GATHER_V, ALL_TO_ALL, ALL_TO_ALL_V -> fromEveryRank();
      case SEND_RECV -> List.of(new Span(0, total, (rank + ranks - 1) % ranks, 0));
      case BARRIER -> List.of();
    };
  }

  private List<Span> fromEveryRank() {
    List<Span> spans = new ArrayList<>();
    for (int source = 0; source < ranks; source++) {
      long sourceAt = gathers() ? 0 : blockStart(source, rank);
      spans.add(new Span(blockStart(rank, source), block(rank, source), source, sourceAt));
    }
    return spans;
  }

  private boolean gathers() {
    return collective == Collective.ALL_GATHER
        || collective == Collective.ALL_GATHER_V
        || collective == Collective.GATHER;
  }

  private boolean scatters() {
    return collective == Collective.REDUCE_SCATTER
        || collective == Collective.REDUCE_SCATTER_V
        || collective == Collective.SCATTER;
  }

  /**
   * Uneven blocks are alternately a half and one and a half of the count, so the total is that of
   * the even form. In all-to-all the pattern is symmetric: a pair sends the same amount both ways.
   */
  private long block(int owner, int index) {
    int position = collective == Collective.ALL_TO_ALL_V ? (owner + index) % ranks : index;
    if (!collective.isUneven() || (position == ranks - 1 && ranks % 2 == 1)) {
      return count;
    }
    return position % 2 == 0 ? count - count / 2 : count + count / 2;
  }

  private long blockStart(int owner, int index) {
    long start = 0;
    for (int before = 0; before < index; before++) {
      start += block(owner, before);
    }
    return start;
  }
}
