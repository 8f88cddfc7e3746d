package dev.weft.train;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The elements of a flattened tensor from {@code start} up to, but not including, {@code end}. */
record TensorPiece(TensorSpec tensor, long start, long end) {
  boolean isWhole() {
    return start == 0 && end == tensor.elements();
  }

  long bytes() {
    return (end - start) * tensor.type().byteSize();
  }

  /** Describes the first element that is not in exactly one of the pieces. */
  static Optional<String> findGapOrOverlap(List<TensorSpec> tensors, List<TensorPiece> pieces) {
    List<TensorPiece> sorted = new ArrayList<>(pieces);
    tensors.forEach(t -> sorted.add(new TensorPiece(t, t.elements(), t.elements())));
    sorted.sort(Comparator.comparingLong(TensorPiece::start).thenComparingLong(TensorPiece::end));
    Map<String, Long> covered = new HashMap<>();
    for (TensorPiece piece : sorted) {
      String name = piece.tensor.name();
      long next = covered.getOrDefault(name, 0L);
      if (piece.start != next) {
        return Optional.of(
            ("element " + Math.min(next, piece.start) + " of '" + name + "' is in ")
                + (piece.start > next ? "no part" : "two parts"));
      }
      covered.put(name, piece.end);
    }
    return Optional.empty();
  }
}
