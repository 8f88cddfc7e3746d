package dev.weft.internal.admission;

import dev.weft.internal.net.AddressSearch;
import dev.weft.internal.net.ConnectAttempt;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.Route;
import dev.weft.internal.os.ShortageException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Goes through the addresses at which members may listen, until one lets this newcomer wait there.
 * It runs on the event loop, and any thread may read its volatile fields.
 */
final class MemberSearch implements AddressSearch.Listener {
  private static final long GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  volatile @Nullable MemberConnection contact;

  /** Whether every address has been tried once. */
  volatile boolean hasLookedEverywhere;

  /** Whether, for two rounds, every address has shown that no member listens there for this one. */
  volatile boolean isInVain;

  /** Who refused this newcomer last, and why. */
  volatile @Nullable String refusal;

  volatile @Nullable ShortageException shortage;

  private final EventLoop loop;
  private final Credentials credentials;
  private final boolean isExtra;
  private final @Nullable String attempt;
  private final Runnable changed;
  private final AddressSearch search;
  private final Map<InetSocketAddress, Connector> connecting = new HashMap<>();
  private final Map<Long, String> refusedBy = new HashMap<>();
  private Map<InetSocketAddress, MemberAddresses.Expected> sources = Map.of();
  private int fruitlessTries;

  MemberSearch(
      EventLoop loop,
      Credentials credentials,
      boolean isExtra,
      @Nullable String attempt,
      Runnable changed) {
    this.loop = loop;
    this.credentials = credentials;
    this.isExtra = isExtra;
    this.attempt = attempt;
    this.changed = changed;
    search = new AddressSearch(loop, GAP_NANOS, this);
  }

  void follow(Map<InetSocketAddress, MemberAddresses.Expected> next) {
    if (contact == null && !next.equals(sources)) {
      sources = next;
      fruitlessTries = 0;
      search.setAddresses(List.copyOf(next.keySet()));
      search.start(0);
    }
    takeStock();
  }

  /** What was tried, and what it answered. */
  String report() {
    return sources.isEmpty() ? "no address is known" : String.join("; ", search.report());
  }

  @Override
  public String greeted(InetSocketAddress address, Greeting greeting) {
    MemberAddresses.Expected expected = sources.get(address);
    String reason = refusedBy.get(greeting.member());
    if (reason != null) {
      return reason;
    } else if (expected == null
        || (expected.meeting() != 0 && expected.meeting() != greeting.meeting())) {
      return "another job answers";
    }
    fruitlessTries = 0;
    if (greeting.hasFormed() && !connecting.containsKey(address)) {
      ConnectRequest request = new ConnectRequest.ToWait(expected.job(), isExtra, attempt);
      connecting.put(
          address,
          new Connector(
              loop,
              credentials,
              Route.to(address),
              request,
              new WaitRequest(address, greeting.member())));
    }
    return "a rank answers, but is starting or leaving";
  }

  @Override
  public void tried() {
    fruitlessTries++;
    takeStock();
  }

  @Override
  public void cannotOpenSocket(ShortageException cause) {
    shortage = cause;
    changed.run();
  }

  private void takeStock() {
    hasLookedEverywhere = connecting.isEmpty() && search.isComplete();
    isInVain =
        connecting.isEmpty()
            && fruitlessTries > 2 * sources.size()
            && search.allMet(ConnectAttempt.Setback.NO_LISTENER);
    changed.run();
  }

  /** One request to wait at a member. If it has no answer, the search makes another. */
  private final class WaitRequest implements Connector.Outcome {
    private final InetSocketAddress address;
    private final long member;

    WaitRequest(InetSocketAddress address, long member) {
      this.address = address;
      this.member = member;
    }

    @Override
    public void connected(FramedSocket connection) {
      search.stop();
      connecting.values().forEach(Connector::cancel);
      contact = new MemberConnection(loop, connection, changed);
      changed.run();
    }

    @Override
    public void refused(String reason) {
      refusedBy.put(member, reason);
      refusal = "the rank at " + LocalAddresses.show(address) + ": " + reason;
      nothingListens();
    }

    @Override
    public boolean nothingListens() {
      connecting.remove(address);
      takeStock();
      return false;
    }

    @Override
    public boolean unanswered(String reason) {
      return nothingListens();
    }

    @Override
    public boolean cannotOpenSocket(ShortageException cause) {
      MemberSearch.this.cannotOpenSocket(cause);
      return false;
    }
  }
}
