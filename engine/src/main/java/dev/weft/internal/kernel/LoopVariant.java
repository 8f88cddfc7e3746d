package dev.weft.internal.kernel;

import dev.weft.ReduceOp;

/**
 * The part that a {@link CompiledLoop} plays in a fold. A fold of many inputs keeps running totals,
 * which for a narrow type are F32 values in a layout that only one {@link Kernel}'s loops know.
 */
enum LoopVariant {
  /** Two inputs to one output. */
  PAIR,
  /** Two inputs to two outputs, which may be the same. */
  TWIN,
  /** Two inputs to the totals. */
  FIRST,
  /** The totals and an input to the totals. */
  NEXT,
  /** The totals and an input to two outputs, which may be the same. */
  LAST,
  /** One input of a narrow type to F32, with no fold. */
  WIDEN,
  /** One input in F32 to a narrow type, with no fold. */
  ROUND;

  boolean converts() {
    return this == WIDEN || this == ROUND;
  }

  boolean readsTotals() {
    return this == NEXT || this == LAST || this == ROUND;
  }

  boolean writesTotals() {
    return this == FIRST || this == NEXT || this == WIDEN;
  }

  /** The variant whose loop does this one's work as well, so that fewer loops are compiled. */
  LoopVariant servedBy(Reduction reduction) {
    if (reduction.isNarrow() || this == PAIR || this == TWIN) {
      return this;
    } else if (this == LAST) {
      return TWIN;
    }
    return reduction.op() == ReduceOp.AVG ? NEXT : PAIR;
  }
}
