package dev.weft.train;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ObjLongConsumer;

/** The elements of a tensor that this rank has in memory. */
final class HeldTensor {
  private record Part(TensorPiece piece, MemorySegment data) {}

  private final TensorSpec tensor;
  private final MemorySegment data;
  private final boolean sharded;
  private final NavigableMap<Long, Part> partsByStart = new TreeMap<>();

  /** The {@code data} is that of the pieces, end to end. They do not overlap. */
  HeldTensor(TensorSpec tensor, List<TensorPiece> pieces, MemorySegment data, boolean sharded) {
    this.tensor = tensor;
    this.data = data;
    this.sharded = sharded;
    long at = 0;
    for (TensorPiece piece : pieces) {
      if (piece.bytes() > 0) {
        partsByStart.put(piece.start(), new Part(piece, data.asSlice(at, piece.bytes())));
      }
      at += piece.bytes();
    }
  }

  TensorSpec tensor() {
    return tensor;
  }

  MemorySegment data() {
    return data;
  }

  boolean isSharded() {
    return sharded;
  }

  /** None of them is empty. */
  List<TensorPiece> pieces() {
    return partsByStart.values().stream().map(Part::piece).toList();
  }

  /** Gives each stretch of the piece that is held here, with its offset in bytes in that piece. */
  void forEachPartOf(TensorPiece piece, ObjLongConsumer<MemorySegment> action) {
    int width = tensor.type().byteSize();
    long from = Objects.requireNonNullElse(partsByStart.floorKey(piece.start()), piece.start());
    for (Part part : partsByStart.subMap(from, piece.end()).values()) {
      long start = Math.max(piece.start(), part.piece.start());
      long end = Math.min(piece.end(), part.piece.end());
      if (start < end) {
        action.accept(
            part.data.asSlice((start - part.piece.start()) * width, (end - start) * width),
            (start - piece.start()) * width);
      }
    }
  }
}
