package dev.weft.internal.failure;

import dev.weft.internal.call.CallLabel;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a rank got before it left a group. Its peers can then tell a call that they are merely
 * finishing from one that it will never make.
 *
 * @param manner how it left
 * @param collectives how many it completed
 * @param sent how many messages it sent to the rank that reads this
 * @param received how many it received from that rank
 * @param sentLabels the labels of the last messages that it sent to that rank
 * @param cause the failure of another group that drove it out, if any
 */
record Departure(
    Manner manner,
    long collectives,
    long sent,
    long received,
    List<CallLabel> sentLabels,
    @Nullable Failure cause) {
  /** The order is part of the protocol. */
  enum Manner {
    CLOSED("closed the group"),
    SHRINKING("called shrink()"),
    /** It counts only once the process is gone, since shutdown hooks may still make calls. */
    EXITING("exited");

    final String verb;

    Manner(String verb) {
      this.verb = verb;
    }
  }

  Failure blame(int rank, String name) {
    String what = name + " " + manner.verb;
    if (cause != null) {
      return cause.behind(what);
    }
    return new Failure(
        manner == Manner.SHRINKING ? Failure.Kind.GIVEN_UP : Failure.Kind.LEFT,
        what
            + " after "
            + collectives
            + (collectives == 1 ? " collective" : " collectives")
            + ", while a peer still needed it; see its log, and check that all ranks make the same"
            + " calls",
        List.of(rank));
  }

  MessageEncoder encode(MessageEncoder out) {
    out.putByte(manner.ordinal()).putLong(collectives).putLong(sent).putLong(received);
    LabelCodec.encodeAll(sentLabels, out);
    return Failure.encodeOptional(cause, out);
  }

  static Departure decode(MessageDecoder in, int worldSize) {
    return new Departure(
        in.getChoice(Manner.values()),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        LabelCodec.decodeAll(in),
        Failure.decodeOptional(in, worldSize));
  }
}
