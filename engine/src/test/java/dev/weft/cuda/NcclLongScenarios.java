package dev.weft.cuda;

import static dev.weft.cuda.Ranks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Reductions that do not fit into the scratch memory at once. */
final class NcclLongScenarios {
  private static final int BYTES = (70 << 20) + 4;

  @Scenario
  void everyReductionGoesOnInASecondRound() {
    byte[] sum = pattern(BYTES, 0);
    byte[] other = pattern(BYTES, 1);
    for (int i = 0; i < BYTES; i++) {
      sum[i] = (byte) (sum[i] + other[i]);
    }
    Ranks.run(
        NcclRanks.required(2),
        rank -> {
          MemorySegment in = rank.onDevice(pattern(BYTES, rank.number()));
          MemorySegment out = rank.deviceArena().allocate(BYTES);
          rank.world().reduce(in, out, DType.U16, ReduceOp.SUM, 1);
          assertThat(Arrays.equals(rank.read(out), sum)).isEqualTo(rank.number() == 1);

          int first = BYTES - 6;
          MemorySegment own = out.asSlice(0, rank.number() == 0 ? first : 6);
          rank.world().reduceScatter(in, own, new long[] {first / 2, 3}, DType.U16, ReduceOp.SUM);
          int from = rank.number() * first;
          byte[] block = Arrays.copyOfRange(sum, from, from + (int) own.byteSize());
          assertThat(Arrays.mismatch(rank.read(own), block)).isEqualTo(-1);

          rank.world().allReduce(in, DType.U16, ReduceOp.SUM);
          assertThat(Arrays.mismatch(rank.read(in), sum)).isEqualTo(-1);
        });
  }
}
