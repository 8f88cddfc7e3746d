package dev.weft.internal.rendezvous;

import dev.weft.internal.config.PortRange;
import dev.weft.internal.net.AddressSearch;
import dev.weft.internal.net.ConnectAttempt.Setback;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.text.Printable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Looks for a job's coordinator at every address and port that it may have. Names are looked up
 * again and again, because they can appear late or change. Apart from {@link #lookUpNames}, it runs
 * on the event loop.
 */
final class CoordinatorSearch implements AddressSearch.Listener {
  /** Rank 0 is sought at so many ports of WEFT_PORTS. */
  private static final int PORTS_OF_RANGE = 32;

  private static final long GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /** Rank 0 is nearly always on the first host, so the others are left alone for this long. */
  private static final long FIRST_HOST_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Is told how the search ends. */
  interface Listener {
    void found(InetSocketAddress coordinator);

    /** No address can ever lead to the coordinator. */
    void hopeless();

    void failForShortage(Throwable shortage);
  }

  private final EventLoop loop;
  private final RendezvousAddress.At at;
  private final Listener listener;
  private final List<Integer> ports = new ArrayList<>();
  private final AddressSearch search;
  private final long started = System.nanoTime();

  /** For each host that has been looked up, its addresses. */
  private volatile Map<String, List<InetAddress>> known = Map.of();

  private volatile boolean running = true;

  CoordinatorSearch(
      EventLoop loop, RendezvousAddress.At at, @Nullable PortRange range, Listener listener) {
    this.loop = loop;
    this.at = at;
    this.listener = listener;
    if (range != null && at.isDerived()) {
      for (int step = 0; step < Math.min(range.size(), PORTS_OF_RANGE); step++) {
        ports.add(range.port(at.meeting() + step));
      }
    }
    ports.addAll(at.ports());
    search = new AddressSearch(loop, GAP_NANOS, this);
  }

  /** For a thread that may block. */
  void lookUpNames() {
    Map<String, List<InetAddress>> found = new LinkedHashMap<>();
    boolean all = System.nanoTime() - started > FIRST_HOST_NANOS;
    for (String host : all ? at.hosts() : at.hosts().subList(0, 1)) {
      if (!running) {
        return;
      }
      found.put(host, lookUp(host));
    }
    if (!found.equals(known)) {
      known = found;
      loop.execute(() -> search.setAddresses(addresses(found)));
    }
  }

  private List<InetAddress> lookUp(String host) {
    try {
      return List.of(InetAddress.getAllByName(host));
    } catch (UnknownHostException e) {
      if (HostNames.isLiteral(host) || !HostNames.isWellFormed(host)) {
        throw at.notAnAddress(host);
      }
      return List.of();
    }
  }

  private List<InetSocketAddress> addresses(Map<String, List<InetAddress>> hosts) {
    SequencedSet<InetSocketAddress> all = new LinkedHashSet<>();
    for (int port : ports) {
      for (List<InetAddress> addresses : hosts.values()) {
        for (InetAddress address : addresses) {
          all.add(new InetSocketAddress(address, port));
        }
      }
    }
    return List.copyOf(all);
  }

  void start() {
    search.start(0);
  }

  /** Goes on, because what was found at an address has not admitted this rank. */
  void resume(InetSocketAddress address, String answer) {
    running = true;
    search.note(address, answer);
    search.start(Math.max(GAP_NANOS, Connector.pauseSince(started)));
  }

  void stop() {
    running = false;
    search.stop();
  }

  /** What was tried, from which address, and what each answered. */
  String report() {
    List<String> names = new ArrayList<>();
    known.forEach(
        (host, addresses) -> {
          if (addresses.isEmpty()) {
            names.add("the name " + Printable.of(host) + " is not known");
          } else if (!HostNames.isLiteral(host) && addresses.getFirst().isLoopbackAddress()) {
            names.add("the name " + Printable.of(host) + " leads to a loopback address here");
          }
        });
    List<String> clauses = new ArrayList<>(search.report());
    if (!names.isEmpty()) {
      clauses.addFirst(MessageFormats.clauses(names));
    }
    if (clauses.isEmpty()) {
      var likeliest = InetSocketAddress.createUnresolved(at.hosts().getFirst(), ports.getFirst());
      return Printable.of(LocalAddresses.show(likeliest)) + ": the resolver has not answered";
    }
    return String.join("; ", clauses);
  }

  @Override
  public String greeted(InetSocketAddress address, Greeting greeting) {
    if (greeting.meeting() != at.meeting()) {
      return greeting.meeting() == 0 ? "a rank of a running job answers" : "another job answers";
    }
    stop();
    listener.found(address);
    return "the coordinator answered";
  }

  @Override
  public void tried() {
    if (!at.isDerived() && known.size() == at.hosts().size() && search.allMet(Setback.UNUSABLE)) {
      listener.hopeless();
    }
  }

  @Override
  public void cannotOpenSocket(ShortageException shortage) {
    listener.failForShortage(shortage);
  }
}
