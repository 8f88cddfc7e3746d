package dev.weft.internal.shrink;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.List;

/** What members send each other to agree on survivors. Any may be lost, late or repeated. */
public sealed interface AgreementMessage {
  /** What a member means to do. The order is part of the protocol. */
  enum Intent {
    UNDECIDED,
    STAYING,
    OUT
  }

  /** The sender has called shrink(), and waits for the other members. */
  record Shrinking() implements AgreementMessage {}

  /** The leader asks for a {@link Reply}. */
  record RollCall() implements AgreementMessage {}

  /**
   * The answer to a roll call.
   *
   * @param intent whether the sender wants to be a survivor
   * @param unheard the ranks that it cannot hear, with which it cannot share a group
   * @param gone the ranks of whose end it has proof
   * @param readiness what it brings, if it is staying
   */
  record Reply(Intent intent, List<Integer> unheard, List<Integer> gone, Readiness readiness)
      implements AgreementMessage {}

  /**
   * Asks for a {@link Vote}.
   *
   * @param ballot the proposer's number
   * @param value the value to accept, or none to ask for a promise, as Paxos does first
   */
  record Request(long ballot, Successor value) implements AgreementMessage {}

  /**
   * An acceptor's answer.
   *
   * @param request what it answers
   * @param promised the highest ballot that it has seen; it agrees if that is the request's
   * @param accepted the latest request with a value that it accepted, of ballot 0 if there is none
   * @param connected the ranks from which a message may still be on its way to it
   * @param gone the ranks of whose end it has proof
   */
  record Vote(
      Request request, long promised, Request accepted, List<Integer> connected, List<Integer> gone)
      implements AgreementMessage {}

  /**
   * The outcome.
   *
   * @param successor what follows the group
   */
  record Decided(Successor successor) implements AgreementMessage {}

  default MessageEncoder encode(MessageEncoder out) {
    return switch (this) {
      case Shrinking _ -> out.putByte(0);
      case RollCall _ -> out.putByte(1);
      case Reply reply ->
          reply.readiness.encode(
              out.putByte(2)
                  .putByte(reply.intent.ordinal())
                  .putRanks(reply.unheard)
                  .putRanks(reply.gone));
      case Request request -> put(request, out.putByte(3));
      case Vote vote ->
          put(vote.accepted, put(vote.request, out.putByte(4)).putLong(vote.promised))
              .putRanks(vote.connected)
              .putRanks(vote.gone);
      case Decided decided -> decided.successor.encode(out.putByte(5));
    };
  }

  static AgreementMessage decode(MessageDecoder in, int worldSize) {
    int type = in.getByte();
    return switch (type) {
      case 0 -> new Shrinking();
      case 1 -> new RollCall();
      case 2 ->
          new Reply(
              in.getChoice(Intent.values()),
              in.getRanks(worldSize),
              in.getRanks(worldSize),
              Readiness.decode(in, worldSize));
      case 3 -> getRequest(in, worldSize);
      case 4 ->
          new Vote(
              getRequest(in, worldSize),
              in.getLong(),
              getRequest(in, worldSize),
              in.getRanks(worldSize),
              in.getRanks(worldSize));
      case 5 -> new Decided(Successor.decode(in, worldSize));
      default ->
          throw new MessageDecoder.MalformedException("a message has the unknown type " + type);
    };
  }

  private static MessageEncoder put(Request request, MessageEncoder out) {
    return request.value.encode(out.putLong(request.ballot));
  }

  private static Request getRequest(MessageDecoder in, int worldSize) {
    return new Request(in.getLong(), Successor.decode(in, worldSize));
  }
}
