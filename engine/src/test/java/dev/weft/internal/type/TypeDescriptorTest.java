package dev.weft.internal.type;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor.Kind;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Rules that a new type must keep too. */
class TypeDescriptorTest {
  @ParameterizedTest
  @EnumSource
  void exactlyTheFloatingTypesHaveAnAverage(DType type) {
    assertThat(TypeDescriptor.of(type).kind() == Kind.FLOATING)
        .isEqualTo(type.supports(ReduceOp.AVG));
  }

  @ParameterizedTest
  @EnumSource
  void floatingTypesUnderFourBytesTravelAsF32WhereTheyCouldRound(DType type) {
    boolean narrow = type.supports(ReduceOp.AVG) && type.byteSize() < Float.BYTES;
    for (ReduceOp op : ReduceOp.values()) {
      boolean rounds = op == ReduceOp.SUM || op == ReduceOp.PROD || op == ReduceOp.AVG;
      assertThat(TypeDescriptor.of(type).wireType(op))
          .as("%s", op)
          .isEqualTo(narrow && rounds ? DType.F32 : type);
    }
  }
}
