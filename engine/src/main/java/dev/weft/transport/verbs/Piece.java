package dev.weft.transport.verbs;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A run of an offered part, and the place where the receiver wants it. Reused. */
final class Piece {
  enum State {
    WANTED,
    REQUESTED,
    LANDED
  }

  final VerbsLink link;

  /** Held unless the piece goes straight to the caller's memory. */
  final FramePool.Frame frame = new FramePool.Frame();

  State state = State.LANDED;
  long part;
  long offsetInPart;
  int bytes;
  boolean endsPart;
  long address;
  @Nullable Registration memory;

  Piece(VerbsLink link) {
    this.link = link;
  }

  Registration memory() {
    return Objects.requireNonNull(memory);
  }
}
