package dev.weft.train;

import dev.weft.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/**
 * Gives the replicated state to the ranks that lack it, from all ranks that hold it at once. One
 * holder sends a piece and the next one hashes it, so the hashes also find holders that differ. It
 * uses only collectives, since an RDMA ring allows messages only between neighbours.
 */
final class StateTransfer {
  private static final long LEAST_PIECE_BYTES = 4 << 10;

  /** All ranks meet after each window, which costs more than large pieces lose in the cache. */
  private static final long MOST_PIECE_BYTES = 16 << 20;

  private static final int LEAST_WINDOWS = 4;
  private static final long MOST_WINDOW_BYTES = 64 << 20;
  private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

  private final Group group;
  private final List<Integer> holders;
  private final List<Integer> receivers;
  private final MemorySegment memory;

  /** This rank's place among the holders, or -1. */
  private final int place;

  private final long piece;
  private final Checksum64 checksum = new Checksum64();

  private StateTransfer(Group group, List<Integer> holders, MemorySegment memory) {
    this.group = group;
    this.holders = holders;
    this.memory = memory;
    receivers = IntStream.range(0, group.size()).filter(r -> !holders.contains(r)).boxed().toList();
    place = holders.indexOf(group.rank());
    long window = Math.min(MOST_WINDOW_BYTES, memory.byteSize() / LEAST_WINDOWS);
    piece = Math.clamp(window / holders.size(), LEAST_PIECE_BYTES, MOST_PIECE_BYTES);
  }

  /**
   * Every rank calls it.
   *
   * @param holders in ascending order
   * @param copy the source on a holder, and the destination elsewhere
   * @throws ReplicaMismatchException if the hashes differ
   */
  static void run(Group group, List<Integer> holders, ReplicatedState.Copy copy) {
    StateTransfer transfer = new StateTransfer(group, holders, copy.memory);
    if (!transfer.agrees(transfer.move())) {
      Replicas.check(group, copy.byName());
      throw new ReplicaMismatchException(
          "the state changed while a newcomer was served; check the memory of the hosts",
          List.of());
    }
  }

  /** Returns the sum of the hashes of the pieces that this rank checks. */
  private long move() {
    long window = piece * holders.size();
    // An all-gather sends each byte to everybody, which pays only if most ranks need it.
    boolean toAll = receivers.size() > holders.size();
    AtomicLong sum = new AtomicLong();
    try (Arena arena = group.newArena();
        ExecutorService hasher =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().name("weft-hasher").factory())) {
      MemorySegment unwanted =
          toAll && place >= 0 ? arena.allocate(Math.min(window, memory.byteSize())) : NOTHING;
      for (long start = 0; start < memory.byteSize(); start += window) {
        long[] counts = new long[group.size()];
        for (int i = 0; i < holders.size(); i++) {
          counts[holders.get(i)] = pieceOf(start, i).byteSize();
        }
        long length = Arrays.stream(counts).sum();
        MemorySegment in = place < 0 ? NOTHING : pieceOf(start, place);
        if (toAll) {
          group.allGather(
              in, place < 0 ? memory.asSlice(start, length) : unwanted.asSlice(0, length), counts);
        } else {
          sendToEach(in, memory.asSlice(start, length), counts);
        }
        long arrived = start;
        hasher.execute(() -> sum.addAndGet(hash(arrived)));
      }
    }
    return sum.get();
  }

  private long hash(long windowStart) {
    long sum = 0;
    for (int i = 0; i < holders.size(); i++) {
      if (place < 0 || place == (i + 1) % holders.size()) {
        // The odd factor ties a hash to the piece's position.
        sum += checksum.of(pieceOf(windowStart, i)) * (2 * (windowStart / piece + i) + 1);
      }
    }
    return sum;
  }

  private void sendToEach(MemorySegment in, MemorySegment window, long[] counts) {
    long[] none = new long[group.size()];
    for (int receiver : receivers) {
      long[] sent = new long[group.size()];
      sent[receiver] = in.byteSize();
      boolean receives = receiver == group.rank();
      group.allToAll(in, sent, receives ? window : NOTHING, receives ? counts : none);
    }
  }

  private MemorySegment pieceOf(long windowStart, int holder) {
    long start = Math.min(windowStart + holder * piece, memory.byteSize());
    return memory.asSlice(start, Math.min(piece, memory.byteSize() - start));
  }

  private boolean agrees(long sum) {
    long[] sums = new long[group.size()];
    group.allGather(MemorySegment.ofArray(new long[] {sum}), MemorySegment.ofArray(sums));
    long expected = holders.stream().mapToLong(holder -> sums[holder]).sum();
    return receivers.stream().allMatch(receiver -> sums[receiver] == expected);
  }
}
