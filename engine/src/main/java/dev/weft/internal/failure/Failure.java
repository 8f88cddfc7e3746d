package dev.weft.internal.failure;

import dev.weft.CallMismatchException;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.metrics.FailureCause;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The verdict on a group, worded so that it is true on every rank.
 *
 * @param kind what went wrong
 * @param message the cause and the remedy
 * @param culprits the world ranks at fault
 */
record Failure(Kind kind, String message, List<Integer> culprits) {
  /** The order is part of the protocol, and the names are part of the format of dumps. */
  enum Kind {
    /** A process ended. */
    GONE,
    /** A rank left in good order while it was still needed. */
    LEFT,
    SILENT,
    LINK_BROKEN,
    /** The culprits did not make the call, or did not answer, in time. */
    LATE,
    /** The culprits are in calls, which do not move. */
    STUCK,
    MISMATCH,
    /** An abort that also fails the groups split from this one. */
    ABORT,
    /** A rank gave up a call for a reason of its own. */
    GIVEN_UP
  }

  /** A rank gave up a call because of an error of its own, such as a shortage. */
  static Failure ofError(Kind kind, int rank, String name, Throwable error) {
    String shortage = ShortageException.describe(error);
    String what = shortage == null ? "could not finish a call: " + error : shortage;
    return new Failure(kind, name + " " + what, List.of(rank));
  }

  /** Whether the culprits cannot be expected to call {@code shrink()}. */
  boolean blamesUnresponsive() {
    return kind == Kind.SILENT || kind == Kind.LATE;
  }

  /** Whether the culprits are well, and the links between them are not. */
  boolean blamesLinks() {
    return kind == Kind.LINK_BROKEN
        || (kind == Kind.STUCK && message.endsWith(TimeoutAnalysis.CHECK_LINK));
  }

  Failure adding(String sentence) {
    return new Failure(kind, message + ". " + sentence, culprits);
  }

  /** This failure as the reason behind another. */
  Failure behind(String consequence) {
    Kind passedOn = kind == Kind.ABORT ? Kind.GIVEN_UP : kind;
    return new Failure(passedOn, consequence + " after a failure elsewhere: " + message, culprits);
  }

  FailureCause cause() {
    return switch (kind) {
      case GONE, LEFT, SILENT, LINK_BROKEN -> FailureCause.PEER_LOST;
      case LATE, STUCK -> FailureCause.TIMEOUT;
      case MISMATCH -> FailureCause.MISMATCH;
      case ABORT, GIVEN_UP -> FailureCause.ABORTED;
    };
  }

  WeftException toException(String text) {
    return switch (cause()) {
      case PEER_LOST -> new PeerLostException(text, culprits);
      case TIMEOUT -> new WeftTimeoutException(text, culprits);
      case MISMATCH -> new CallMismatchException(text, culprits);
      case ABORTED -> new GroupAbortedException(text, culprits);
    };
  }

  RecordedVerdict toRecorded(String group) {
    return new RecordedVerdict(kind.name().toLowerCase(Locale.ROOT), group, culprits);
  }

  MessageEncoder encode(MessageEncoder out) {
    return out.putByte(kind.ordinal()).putText(message).putRanks(culprits);
  }

  static Failure decode(MessageDecoder in, int worldSize) {
    return new Failure(in.getChoice(Kind.values()), in.getText(), in.getRanks(worldSize));
  }

  static MessageEncoder encodeOptional(@Nullable Failure failure, MessageEncoder out) {
    return failure == null ? out.putFlag(false) : failure.encode(out.putFlag(true));
  }

  static @Nullable Failure decodeOptional(MessageDecoder in, int worldSize) {
    return in.getFlag() ? decode(in, worldSize) : null;
  }
}
