package dev.weft.internal.call;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CallSignatureTest {
  private static final int LAST_RANK = (1 << 20) - 1;
  private static final long WRAP = 1L << 28;

  @Test
  void everyCallSurvivesTheRoundTripAndHasAStampOfItsOwn() {
    Set<Long> stamps = new HashSet<>();
    for (Operation operation : Operation.values()) {
      for (DType type : withNull(DType.values())) {
        for (ReduceOp op : withNull(ReduceOp.values())) {
          for (int root : new int[] {0, 1, LAST_RANK}) {
            for (long sequence : new long[] {0, 1, WRAP - 1}) {
              CallSignature read =
                  new CallSignature(CallSignature.stamp(sequence, operation, type, op, root), 0);
              List<Object> call = Arrays.asList(operation, type, op, root, sequence);
              List<Object> found =
                  Arrays.asList(
                      read.operation(),
                      read.type(),
                      read.op(),
                      read.root(),
                      read.sequenceNear(sequence + 5));
              assertThat(found).isEqualTo(call);
              assertThat(stamps.add(read.stamp())).as("the stamp of %s is new", call).isTrue();
            }
          }
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1001, WRAP - 1, WRAP, 1L << 32, (1L << 40) + 7})
  void aReceiverRecoversTheWholeSequenceNumber(long sequence) {
    CallSignature sent = signature(sequence, Operation.REDUCE, LAST_RANK, 8);
    for (long distance : new long[] {-1000, -1, 0, 1, 1000}) {
      assertThat(sent.sequenceNear(sequence + distance)).isEqualTo(sequence);
    }
    assertThat(sent.describe()).isEqualTo("reduce(2 x F32, SUM, root 1048575)");
  }

  @Test
  void theOrderOfLengthsCountsAndTheirSumIsShown() {
    long oneWay = CallSignature.withLength(CallSignature.withLength(0, 8), 32);
    long otherWay = CallSignature.withLength(CallSignature.withLength(0, 32), 8);
    assertThat(oneWay).isNotEqualTo(otherWay);
    assertThat(signature(1, Operation.ALL_REDUCE_BUCKET, -1, oneWay).describe())
        .matches("allReduce of a bucket\\(10 x F32 in lengths with digest \\p{XDigit}+, SUM\\)");
  }

  @ParameterizedTest
  @ValueSource(longs = {0, -1})
  void aStampWithoutAKnownOperationIsStillDescribed(long stamp) {
    assertThat(new CallSignature(stamp, 0).describe()).isEqualTo("an unknown call");
  }

  private static CallSignature signature(
      long sequence, Operation operation, int root, long extent) {
    return new CallSignature(
        CallSignature.stamp(sequence, operation, DType.F32, ReduceOp.SUM, root), extent);
  }

  private static <T> List<T> withNull(T[] values) {
    List<T> all = new ArrayList<>(Arrays.asList(values));
    all.add(null);
    return all;
  }
}
