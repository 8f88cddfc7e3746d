package dev.weft.train;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Objects;

/** Gives each rank its ranges of a sharded array, from whichever ranks hold them. */
final class ShardTransfer {
  private static final long ROUND_BYTES = 16 << 20;
  private static final long LEAST_BLOCK_BYTES = 64 << 10;

  private final Group group;
  private final int elementBytes;
  private final List<ShardPart> held;
  private final RangeIndex heldIndex;
  private final long block;
  private final Checksum64 checksum = new Checksum64();

  /** For each peer, the memory that is still to be sent to it or filled from it, in order. */
  private final List<Deque<MemorySegment>> outgoing = new ArrayList<>();

  private final List<Deque<MemorySegment>> incoming = new ArrayList<>();

  ShardTransfer(Group group, int elementBytes, List<ShardPart> held) {
    this.group = group;
    this.elementBytes = elementBytes;
    this.held = held;
    heldIndex = new RangeIndex(held.stream().map(part -> part.ranges).toList());
    block = Math.max(LEAST_BLOCK_BYTES, ROUND_BYTES / group.size());
    for (int peer = 0; peer < group.size(); peer++) {
      outgoing.add(new ArrayDeque<>());
      incoming.add(new ArrayDeque<>());
    }
  }

  /**
   * Every rank calls it, with the same lists. Returns whether the hashes of all that moved agree.
   *
   * @param holdings the ranges that each rank holds, which cover the array
   * @param wanted the ranges that each rank is to get
   * @param target this rank's wanted ranges, back to back
   */
  boolean run(List<long[]> holdings, List<long[]> wanted, MemorySegment target) {
    RangeIndex anywhere = new RangeIndex(holdings);
    for (int rank = 0; rank < group.size(); rank++) {
      plan(rank, wanted.get(rank), new RangeIndex(List.of(holdings.get(rank))), anywhere, target);
    }
    long longest = outgoing.stream().mapToLong(ShardTransfer::bytes).max().orElse(0);
    long rounds = group.allReduce(Math.ceilDiv(longest, block), ReduceOp.MAX);
    long balance = 0;
    try (Arena arena = group.newArena()) {
      MemorySegment in = arena.allocate(Arrays.stream(nextBlocks(outgoing)).sum());
      MemorySegment out = arena.allocate(Arrays.stream(nextBlocks(incoming)).sum());
      for (long round = 0; round < rounds; round++) {
        long[] sent = nextBlocks(outgoing);
        long[] received = nextBlocks(incoming);
        balance += copy(outgoing, sent, in, true);
        group.allToAll(
            in.asSlice(0, Arrays.stream(sent).sum()),
            sent,
            out.asSlice(0, Arrays.stream(received).sum()),
            received);
        balance -= copy(incoming, received, out, false);
      }
    }
    return group.allReduce(balance, ReduceOp.SUM) == 0;
  }

  private void plan(
      int receiver, long[] ranges, RangeIndex own, RangeIndex anywhere, MemorySegment target) {
    long offset = 0;
    for (int i = 0; i < ranges.length; i += 2) {
      for (long start = ranges[i]; start < ranges[i + 1]; ) {
        RangeIndex.Range kept = own.find(start);
        RangeIndex.Range source =
            kept != null ? kept : Objects.requireNonNull(anywhere.find(start));
        int sender = kept != null ? receiver : source.holder();
        long end = Math.min(source.end(), ranges[i + 1]);
        long bytes = (end - start) * elementBytes;
        if (sender == group.rank()) {
          addSlices(start, end, outgoing.get(receiver));
        }
        if (receiver == group.rank()) {
          incoming.get(sender).add(target.asSlice(offset, bytes));
        }
        offset += bytes;
        start = end;
      }
    }
  }

  private void addSlices(long from, long end, Deque<MemorySegment> slices) {
    for (long start = from; start < end; ) {
      RangeIndex.Range range = Objects.requireNonNull(heldIndex.find(start));
      long length = Math.min(range.end(), end) - start;
      long offset = range.offset() + start - range.start();
      slices.add(
          held.get(range.holder()).memory.asSlice(offset * elementBytes, length * elementBytes));
      start += length;
    }
  }

  private long[] nextBlocks(List<Deque<MemorySegment>> queues) {
    return queues.stream().mapToLong(queue -> Math.min(block, bytes(queue))).toArray();
  }

  /** Packs or unpacks one block for each peer, and returns the sum of their hashes. */
  private long copy(
      List<Deque<MemorySegment>> queues, long[] lengths, MemorySegment blocks, boolean packing) {
    long sum = 0;
    long offset = 0;
    for (int peer = 0; peer < lengths.length; peer++) {
      Deque<MemorySegment> queue = queues.get(peer);
      MemorySegment whole = blocks.asSlice(offset, lengths[peer]);
      for (long done = 0; done < whole.byteSize(); ) {
        MemorySegment next = queue.remove();
        long length = Math.min(next.byteSize(), whole.byteSize() - done);
        if (packing) {
          MemorySegment.copy(next, 0, whole, done, length);
        } else {
          MemorySegment.copy(whole, done, next, 0, length);
        }
        if (length < next.byteSize()) {
          queue.push(next.asSlice(length));
        }
        done += length;
      }
      sum += checksum.of(whole);
      offset += lengths[peer];
    }
    return sum;
  }

  private static long bytes(Deque<MemorySegment> slices) {
    return slices.stream().mapToLong(MemorySegment::byteSize).sum();
  }
}
