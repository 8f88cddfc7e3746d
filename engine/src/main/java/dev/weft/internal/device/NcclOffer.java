package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.DType;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.call.Operation;
import dev.weft.internal.vote.Vote;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * What a rank tells the others when it offers a call to NCCL.
 *
 * @param stamp the first word of the call's signature
 * @param extent the second
 * @param balance in an uneven all-to-all, the digests of the lengths that this rank sends, less
 *     those of the lengths that it expects. They add up to 0 over ranks that agree.
 * @param aligned whether the buffers start at multiples of the element's size
 * @param alone whether the rank has no other communicator
 */
record NcclOffer(long stamp, long extent, long balance, boolean aligned, boolean alone) {
  static final long BYTES = 4 * Long.BYTES;

  private static final long ALIGNED = 1;
  private static final long ALONE = 2;

  static NcclOffer of(CallArguments call, long number, Vote vote, boolean alone) {
    if (call.operation().isPointToPoint()) {
      long bytes = vote.place() == 0 ? call.inBytes() : call.outBytes();
      long extent = CallSignature.labelledExtent(bytes, call.options().label());
      return new NcclOffer(call.stamp(number), extent, 0, true, alone);
    }
    long balance = 0;
    if (call.operation() == Operation.ALL_TO_ALL_UNEVEN) {
      for (int other = 0; other < vote.size(); other++) {
        balance += digest(vote.place(), other, call.inBlockBytes(other, vote.size()));
        balance -= digest(other, vote.place(), call.outBlockBytes(other, vote.size()));
      }
    }
    return new NcclOffer(call.stamp(number), call.extent(), balance, isAligned(call), alone);
  }

  void writeTo(MemorySegment record) {
    record.setAtIndex(JAVA_LONG, 0, stamp);
    record.setAtIndex(JAVA_LONG, 1, extent);
    record.setAtIndex(JAVA_LONG, 2, balance);
    record.setAtIndex(JAVA_LONG, 3, (aligned ? ALIGNED : 0) | (alone ? ALONE : 0));
  }

  /** What holds for all the offers of a complete phase, or null if they are for different calls. */
  static @Nullable NcclOffer common(Vote vote) {
    MemorySegment records = vote.records();
    long stamp = records.getAtIndex(JAVA_LONG, 0);
    long extent = records.getAtIndex(JAVA_LONG, 1);
    long balance = 0;
    long flags = ALIGNED | ALONE;
    for (long at = 0; at < vote.size() * BYTES; at += BYTES) {
      if (records.get(JAVA_LONG, at) != stamp || records.get(JAVA_LONG, at + 8) != extent) {
        return null;
      }
      balance += records.get(JAVA_LONG, at + 16);
      flags &= records.get(JAVA_LONG, at + 24);
    }
    return balance != 0
        ? null
        : new NcclOffer(stamp, extent, 0, (flags & ALIGNED) != 0, (flags & ALONE) != 0);
  }

  private static boolean isAligned(CallArguments call) {
    DType type = call.type();
    long addresses = call.in().address() | call.out().address();
    for (int i = 0; i < call.bucketBuffers(); i++) {
      addresses |= call.bucketBuffer(i).address();
    }
    return type == null || (addresses & (type.byteSize() - 1)) == 0;
  }

  private static long digest(int sender, int receiver, long bytes) {
    return scramble(scramble(((long) sender << Integer.SIZE) + receiver + 1) + bytes);
  }

  /** Changes about half of the bits for any change, so that wrong lengths do not cancel out. */
  private static long scramble(long value) {
    long mixed = (value ^ (value >>> 32)) * 0x9e37_79b9_7f4a_7c15L;
    mixed = (mixed ^ (mixed >>> 29)) * 0xd6e8_feb8_6659_fd93L;
    return mixed ^ (mixed >>> 32);
  }
}
