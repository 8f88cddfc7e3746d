package dev.weft.internal.transport.verbs;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A range of bytes of an offered part, with the address at which the receiver wants them. Instances
 * are reused.
 */
final class BulkChunk {
  enum State {
    WANTED,
    REQUESTED,
    LANDED
  }

  /** Null in the chunk that stands for an echo. */
  private final @Nullable VerbsLink link;

  /** Held unless the chunk goes straight to the caller's memory. */
  final FramePool.Frame frame = new FramePool.Frame();

  State state = State.LANDED;
  long part;
  long offsetInPart;
  int bytes;
  boolean endsPart;
  long address;
  @Nullable Registration memory;

  BulkChunk(@Nullable VerbsLink link) {
    this.link = link;
  }

  VerbsLink link() {
    return Objects.requireNonNull(link);
  }

  /** Changes the state to one on which the link must act. */
  void become(State next) {
    state = next;
    if (link != null) {
      link.scheduleFlush();
    }
  }

  Registration memory() {
    return Objects.requireNonNull(memory);
  }
}
