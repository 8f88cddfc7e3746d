package dev.weft.cli.perf;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One line of the table. The root is -1 where there is none. */
record Row(
    long bytes,
    long count,
    DType type,
    @Nullable ReduceOp op,
    int root,
    Figures outOfPlace,
    @Nullable Figures inPlace) {
  /** The figures of one placement. {@code wrong} is null if nothing was checked. */
  record Figures(int iterations, double micros, double algbw, double busbw, @Nullable Long wrong) {
    boolean failed() {
      return wrong != null && wrong > 0;
    }
  }

  Stream<Figures> halves() {
    return inPlace == null ? Stream.of(outOfPlace) : Stream.of(outOfPlace, inPlace);
  }

  /** The wrong elements of both placements. */
  @Nullable Long wrong() {
    Long first = outOfPlace.wrong();
    Long second = inPlace == null ? null : inPlace.wrong();
    return first == null || second == null ? first : Long.valueOf(first + second);
  }
}
