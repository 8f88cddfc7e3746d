package dev.weft.train;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Copies this rank's share of a checkpoint, and writes it on a thread of its own. */
final class CheckpointWriter implements AutoCloseable {
  /**
   * How this rank's write ended.
   *
   * @param target where the checkpoint is once it is complete
   * @param failure the cause if this rank could not write, and otherwise empty
   */
  record Outcome(long step, Path target, String failure) {
    /** It looks now, since the rank that commits may have been slower, and may have left since. */
    boolean isComplete() {
      return failure.isEmpty() && Files.isDirectory(target);
    }
  }

  private final int keep;
  private @Nullable Arena arena;
  private MemorySegment copy = MemorySegment.NULL;
  private @Nullable CompletableFuture<Outcome> latest;

  CheckpointWriter(int keep) {
    this.keep = keep;
  }

  /** The earlier write has been awaited. */
  void start(CheckpointDraft draft, int rank, CheckpointState state) {
    List<TensorPiece> pieces = draft.plan().files().get(rank);
    MemorySegment data = room(pieces.stream().mapToLong(TensorPiece::bytes).sum());
    long at = 0;
    for (TensorPiece piece : pieces) {
      MemorySegment to = data.asSlice(at, piece.bytes());
      Objects.requireNonNull(state.held().get(piece.tensor().name()))
          .forEachPartOf(piece, (from, offset) -> to.asSlice(offset).copyFrom(from));
      at += piece.bytes();
    }
    // It is no daemon, so a program that ends without close() still finishes its checkpoint.
    latest =
        CompletableFuture.supplyAsync(
            () -> write(draft, rank, data),
            Thread.ofPlatform().daemon(false).name("weft-checkpoint")::start);
  }

  /** Waits for the latest write, unless it has been forgotten. */
  Optional<Outcome> await() {
    return Optional.ofNullable(latest).map(CompletableFuture::join);
  }

  boolean isWriting() {
    return latest != null && !latest.isDone();
  }

  /** For when the outcome has been reported. */
  void forget() {
    latest = null;
  }

  /** Frees the copy. The latest write has been awaited. */
  @Override
  public void close() {
    copy = MemorySegment.NULL;
    if (arena != null) {
      arena.close();
      arena = null;
    }
  }

  /** The memory is kept between saves, since fresh pages cost more than the copy itself. */
  private MemorySegment room(long bytes) {
    if (copy.byteSize() < bytes) {
      close();
      arena = Arena.ofShared();
      copy = arena.allocate(bytes);
    }
    return copy.asSlice(0, bytes);
  }

  private Outcome write(CheckpointDraft draft, int rank, MemorySegment data) {
    long step = draft.plan().step();
    boolean committed = false;
    try {
      committed = draft.write(rank, data);
      if (committed) {
        CheckpointFolder.sync(draft.folder().path());
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      if (committed || !Files.notExists(draft.path())) {
        return giveUp(draft, RankReports.explain(e));
      } else if (!Files.isDirectory(draft.target())) {
        // If a rank has given the draft up, that rank's cause is the one to report.
        Checkpoints.warn(draft.path() + " was removed while rank " + rank + " wrote to it");
      }
    }
    if (committed) {
      try {
        draft.folder().prune(keep);
      } catch (IOException e) {
        Checkpoints.warn("cannot remove an old checkpoint: " + RankReports.explain(e));
      }
    }
    return new Outcome(step, draft.target(), "");
  }

  /** On a full disk, the draft's space is needed at once. */
  private static Outcome giveUp(CheckpointDraft draft, String cause) {
    Checkpoints.warn("cannot write the checkpoint " + draft.target() + ": " + cause);
    try {
      draft.folder().remove(draft.name());
    } catch (IOException e) {
      // The next save tries again.
    }
    return new Outcome(draft.plan().step(), draft.target(), cause);
  }
}
