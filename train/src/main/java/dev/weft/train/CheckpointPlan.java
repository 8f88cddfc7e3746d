package dev.weft.train;

import dev.weft.Group;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a save will write, which is the same on every rank.
 *
 * @param files the pieces that each rank writes, in their order in its file
 */
record CheckpointPlan(
    long step,
    Map<String, String> metadata,
    List<TensorSpec> tensors,
    List<List<TensorPiece>> files) {
  /** Other tools read whole tensors best, so only one that would unbalance the ranks is cut. */
  private static final long NEVER_CUT_BYTES = 1 << 20;

  private static final int TENSORS_PER_SHARE = 4;

  /** A collective call. The ranks have the same tensors. */
  static CheckpointPlan agree(Group group, long step, CheckpointState state) {
    List<HeldTensor> held = List.copyOf(state.held().values());
    List<TensorSpec> tensors = held.stream().map(HeldTensor::tensor).toList();
    List<List<TensorPiece>> files = gatherShards(group, held);
    divide(
        held.stream()
            .filter(one -> !one.isSharded() || one.tensor().elements() == 0)
            .map(HeldTensor::tensor)
            .toList(),
        files);
    Optional<String> fault =
        TensorPiece.findGapOrOverlap(tensors, files.stream().flatMap(List::stream).toList());
    if (fault.isPresent()) {
      throw new CheckpointException(
          ("cannot save step " + step + ": " + fault.get())
              + "; give each element of a sharded tensor to exactly one rank");
    }
    // With the widest types first, every piece is aligned for a tool that maps the file.
    Comparator<TensorPiece> byWidth = Comparator.comparingInt(p -> p.tensor().type().byteSize());
    files.forEach(pieces -> pieces.sort(byWidth.reversed()));
    byte[] texts = group.broadcastBytes(CheckpointJson.write(state.texts(), false), 0);
    return new CheckpointPlan(step, CheckpointJson.readTexts(texts), tensors, files);
  }

  private static List<List<TensorPiece>> gatherShards(Group group, List<HeldTensor> held) {
    List<List<TensorPiece>> shards =
        held.stream().map(one -> one.isSharded() ? one.pieces() : List.<TensorPiece>of()).toList();
    int count = shards.stream().mapToInt(List::size).sum();
    ByteBuffer mine = ByteBuffer.allocate(count * (Integer.BYTES + 2 * Long.BYTES));
    for (int i = 0; i < shards.size(); i++) {
      for (TensorPiece piece : shards.get(i)) {
        mine.putInt(i).putLong(piece.start()).putLong(piece.end());
      }
    }
    List<List<TensorPiece>> files = new ArrayList<>();
    for (byte[] theirs : group.allGatherBytes(mine.array())) {
      List<TensorPiece> pieces = new ArrayList<>();
      for (ByteBuffer in = ByteBuffer.wrap(theirs); in.hasRemaining(); ) {
        pieces.add(new TensorPiece(held.get(in.getInt()).tensor(), in.getLong(), in.getLong()));
      }
      files.add(pieces);
    }
    return files;
  }

  /** Lays the tensors end to end, and gives each rank about an equal stretch. */
  private static void divide(List<TensorSpec> replicated, List<List<TensorPiece>> files) {
    long total = replicated.stream().mapToLong(TensorSpec::bytes).sum();
    long share = total / files.size() + 1;
    long at = 0;
    for (TensorSpec tensor : replicated) {
      long elements = tensor.elements();
      if (tensor.bytes() <= Math.max(NEVER_CUT_BYTES, share / TENSORS_PER_SHARE)) {
        int rank = (int) ((at + tensor.bytes() / 2) / share);
        files.get(rank).add(new TensorPiece(tensor, 0, elements));
      } else {
        long start = 0;
        for (int rank = (int) (at / share); start < elements; rank++) {
          long fitting = Math.ceilDiv((rank + 1) * share - at, tensor.type().byteSize());
          long end = Math.min(elements, fitting);
          files.get(rank).add(new TensorPiece(tensor, start, end));
          start = end;
        }
      }
      at += tensor.bytes();
    }
  }
}
