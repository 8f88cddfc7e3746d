package dev.weft.internal.shrink;

import dev.weft.internal.shrink.AgreementMessage.Request;
import dev.weft.internal.shrink.AgreementMessage.Vote;

/** One member's promises and votes in single-decree Paxos. They are never forgotten. */
final class PaxosAcceptor {
  private long promised;
  private Request accepted = new Request(0, Successor.NONE);

  long promised() {
    return promised;
  }

  Vote answer(Request request, PeerView view) {
    promised = Math.max(promised, request.ballot());
    if (request.ballot() == promised && !request.value().isNone()) {
      accepted = request;
    }
    return new Vote(request, promised, accepted, view.connected(), view.gone());
  }
}
