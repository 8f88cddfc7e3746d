package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The members' entries for one collective, by ascending rank. Most rounds are only skimmed. */
final class Round {
  final long sequence;

  /** The round that the previous member came to next, which saves the others a look-up. */
  @Nullable Round next;

  private final GroupCalls group;
  private int[] ranks = new int[2];
  private RecordedCall[] calls = new RecordedCall[2];
  private int size;
  private boolean isUniform = true;
  private boolean isCompleted = true;
  private boolean hasUnfinished;

  Round(GroupCalls group, long sequence) {
    this.group = group;
    this.sequence = sequence;
  }

  @SuppressWarnings("ReferenceEquality") // Equal signatures are nearly always shared.
  void add(int rank, RecordedCall call) {
    if (size > 0 && ranks[size - 1] == rank) {
      size--;
    } else if (size == ranks.length) {
      ranks = Arrays.copyOf(ranks, 2 * size);
      calls = Arrays.copyOf(calls, 2 * size);
    }
    ranks[size] = rank;
    calls[size++] = call;
    isUniform &= call.signature() == calls[0].signature();
    isCompleted &= call.state() == CallState.COMPLETED;
    hasUnfinished |= call.state().isUnfinished();
  }

  int size() {
    return size;
  }

  int rank(int index) {
    return ranks[index];
  }

  RecordedCall call(int index) {
    return calls[index];
  }

  /** If true, all entries have the same arguments. */
  boolean isUniform() {
    return isUniform;
  }

  boolean isCompleted() {
    return isCompleted;
  }

  boolean hasUnfinished() {
    return hasUnfinished;
  }

  boolean has(int rank) {
    return Arrays.binarySearch(ranks, 0, size, rank) >= 0;
  }

  @Nullable RankCall partOf(int rank) {
    int index = Arrays.binarySearch(ranks, 0, size, rank);
    return index < 0 ? null : part(index);
  }

  List<RankCall> parts() {
    List<RankCall> parts = new ArrayList<>(size);
    for (int i = 0; i < size; i++) {
      parts.add(part(i));
    }
    return parts;
  }

  private RankCall part(int index) {
    return new RankCall(group.logOf(ranks[index]), group, calls[index]);
  }
}
