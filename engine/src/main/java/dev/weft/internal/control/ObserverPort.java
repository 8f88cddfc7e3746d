package dev.weft.internal.control;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.rendezvous.Membership;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Admits observers, such as {@code weft status}, at a member's port. An observer is no member: it
 * has no session, so nothing that it does or fails to do is evidence about a peer.
 */
public final class ObserverPort {
  private final ConnectionManager manager;
  private final Credentials credentials;
  private volatile @Nullable Consumer<Acceptor.Incoming> server;

  ObserverPort(ConnectionManager manager, Credentials credentials) {
    this.manager = manager;
    this.credentials = credentials;
  }

  public EventLoop loop() {
    return manager.loop;
  }

  public Credentials credentials() {
    return credentials;
  }

  /** The membership that this member knows now. */
  public Membership membership() {
    return manager.membership;
  }

  /**
   * Passes each observer of this member to a server on the event loop, which admits or declines it.
   */
  public void open(Consumer<Acceptor.Incoming> next) {
    server = next;
  }

  void arrived(Acceptor.Incoming incoming, ConnectRequest.ToObserve request) {
    Membership members = membership();
    Consumer<Acceptor.Incoming> current = server;
    if ((request.keyedJob() != 0 && !members.hasHadJobId(request.keyedJob()))
        || (request.member() != 0 && request.member() != members.self().id())) {
      incoming.decline("a rank of another job listens there");
    } else if (current == null) {
      incoming.decline("it is still starting");
    } else {
      current.accept(incoming);
    }
  }
}
