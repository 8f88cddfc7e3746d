package dev.weft.internal.rendezvous;

import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The rendezvous as rank 0, the coordinator, sees it: it collects every rank's id and address, and
 * sends the list to all. Its port then passes to {@link Latecomers}.
 */
final class RendezvousServer extends Rendezvous {
  private final Map<Integer, Client> clients = new HashMap<>();
  private final Map<Integer, Member> registered = new HashMap<>();
  private final BitSet everJoined = new BitSet();
  private @Nullable Acceptor coordinatorPort;
  private @Nullable Acceptor acceptor;
  private @Nullable PortFile portFile;
  private @Nullable CoordinatorBinder binder;
  private @Nullable Latecomers latecomers;
  private long meeting = RendezvousAddress.At.NAMED_PORT;

  RendezvousServer(Setup setup) {
    super(setup);
  }

  @Override
  void begin() throws IOException {
    InetAddress address = InetAddress.getLoopbackAddress();
    List<Integer> ports = List.of(0);
    if (launch.rendezvous() instanceof RendezvousAddress.At at) {
      address = listeningAddress(at);
      ports = at.ports();
      meeting = at.meeting();
    } else if (launch.rendezvous() instanceof RendezvousAddress.OnThisHost local) {
      ports = List.of(local.usualPort(), 0);
    }
    binder = new CoordinatorBinder(loop, setup.credentials(), address, ports);
    bind(binder, setup.chosen().isEmpty() ? List.of(address) : setup.chosen());
  }

  private void bind(CoordinatorBinder ports, List<InetAddress> advertised) throws IOException {
    Acceptor opened = ports.bind();
    if (opened == null) {
      loop.after(CoordinatorBinder.PAUSE_NANOS, () -> step(() -> bind(ports, advertised)));
      return;
    }
    coordinatorPort = opened;
    acceptor = listenAt(advertised, meeting);
    registered.put(
        0, Member.founding(Member.newId(), 0, PeerAddress.mine(advertised, acceptor.port())));
    everJoined.set(0);
    if (launch.rendezvous() instanceof RendezvousAddress.OnThisHost local) {
      portFile = new PortFile(local.key());
      portFile.write(opened.port());
    }
    serve(opened);
    if (meeting != RendezvousAddress.At.NAMED_PORT && setup.ports() != null) {
      // A firewall that admits only this range does not know the derived port.
      serve(acceptor);
    }
    concludeIfComplete();
  }

  private void serve(Acceptor port) {
    port.greetWith(new Greeting(meeting, 0));
    port.open(this::receive, this::failForShortage);
  }

  /** A name is not looked up: it may not be known yet, or lead elsewhere on other hosts. */
  private InetAddress listeningAddress(RendezvousAddress.At at) {
    List<InetAddress> chosen = setup.chosen();
    if (!at.isLiteral()) {
      return LocalAddresses.wildcard();
    }
    String host = at.hosts().getFirst();
    InetAddress named;
    try {
      named = InetAddress.getByName(host);
    } catch (UnknownHostException e) {
      throw at.notAnAddress(host);
    }
    if (named.isLoopbackAddress() && at.isDerived()) {
      // The launcher has told ranks on other hosts another name for this one.
      return LocalAddresses.wildcard();
    }
    InetAddress bindable = LocalAddresses.bindable(named);
    if (bindable.isAnyLocalAddress() && !named.isAnyLocalAddress() && chosen.isEmpty()) {
      EventLoop.log(
          Level.WARNING,
          at.origin() + " names " + host + ", which is not an address of rank 0's host");
    }
    return bindable;
  }

  private void receive(Acceptor.Incoming incoming) {
    if (answersOutsider(incoming)) {
      return;
    }
    String who = "rank " + incoming.request().rank();
    if (!(incoming.request() instanceof ConnectRequest.ToJoin request)) {
      incoming.refuse(who + " belongs to an earlier job, and a new one is forming here");
      return;
    }
    if (latecomers != null) {
      latecomers.answer(incoming, request);
      return;
    }
    String attempt = request.attempt();
    if (!attempt.equals(launch.attempt())) {
      incoming.refuse(
          who
              + " belongs to attempt \""
              + MessageFormats.printable(attempt.substring(0, Math.min(attempt.length(), 64)))
              + "\", but this is attempt \""
              + launch.attempt()
              + "\" (WEFT_ATTEMPT)");
    } else if (request.worldSize() != launch.size()) {
      incoming.refuse(
          who
              + " has a world size of "
              + request.worldSize()
              + ", but rank 0 has "
              + launch.size()
              + "; give every rank the same WEFT_WORLD_SIZE");
    } else if (request.rank() == 0 || clients.containsKey(request.rank())) {
      incoming.refuse(who + " has already joined; give every process its own WEFT_RANK");
    } else {
      clients.put(request.rank(), new Client(request, incoming.admit()));
    }
  }

  /** Returns false if the connection is from a rank of this job, or of an earlier one. */
  private boolean answersOutsider(Acceptor.Incoming incoming) {
    RunningJobWatch watch = setup.watch();
    ConnectRequest request = incoming.request();
    if (request instanceof ConnectRequest.ToAnnounce member) {
      if (watch != null && member.attempt().equals(launch.attempt())) {
        watch.heardOf(PeerAddress.decode(new MessageDecoder(member.address())));
      }
      incoming.decline("the coordinator has taken note");
    } else if (request instanceof ConnectRequest.ToWait && watch != null) {
      incoming.postpone();
    } else if (request instanceof ConnectRequest.ToWait) {
      incoming.decline(Latecomers.CANNOT_GROW);
    } else if (!(request instanceof ConnectRequest.ToObserve)) {
      return false;
    } else if (latecomers == null) {
      incoming.decline(
          "the job is still forming, and waits for " + MessageFormats.ranks(culprits()));
    } else {
      latecomers.observe(incoming);
    }
    return true;
  }

  private void concludeIfComplete() {
    if (registered.size() < launch.size() || acceptor == null || coordinatorPort == null) {
      return;
    }
    long jobId = ThreadLocalRandom.current().nextLong();
    MessageEncoder frame = new MessageEncoder().putByte(MEMBERS).putLong(jobId);
    List<Member> members = new ArrayList<>();
    Set<Long> processes = new HashSet<>(List.of(Member.PROCESS));
    for (int rank = 0; rank < launch.size(); rank++) {
      Member member = Objects.requireNonNull(registered.get(rank));
      PeerAddress address = member.address();
      address.encode(frame.putLong(member.id()));
      Client client = clients.get(rank);
      if (client != null) {
        processes.add(client.process);
        address = address.seenVia(client.connection.local().getAddress());
      }
      members.add(Member.founding(member.id(), rank, address));
    }
    long ownId = members.getFirst().id();
    acceptor.pause();
    coordinatorPort.greetWith(new Greeting(meeting, ownId));
    coordinatorPort.yieldOnRequest();
    latecomers = new Latecomers(coordinatorPort, launch, processes);
    succeed(new Membership(jobId, Membership.FIRST_EPOCH, members, ownId), acceptor, latecomers);
    sendToAll(frame.toBytes());
  }

  @Override
  void timedOut() {
    sendToAll(missing());
    fail(timeout(absence(), culprits()));
  }

  private void sendToAll(byte[] frame) {
    for (Client client : clients.values()) {
      client.connection.send(frame);
    }
  }

  private byte[] missing() {
    return new MessageEncoder().putByte(MISSING).putText(absence()).putRanks(culprits()).toBytes();
  }

  /** Ranks that came and gave up waiting are to blame only if nobody else is. */
  private List<Integer> culprits() {
    List<Integer> never = absent(false);
    return never.isEmpty() ? absent(true) : never;
  }

  private List<Integer> absent(boolean cameOnce) {
    List<Integer> ranks = new ArrayList<>();
    for (int rank = 0; rank < launch.size(); rank++) {
      if (!registered.containsKey(rank) && everJoined.get(rank) == cameOnce) {
        ranks.add(rank);
      }
    }
    return ranks;
  }

  private String absence() {
    String refusal = coordinatorPort == null ? null : coordinatorPort.lastRefusal();
    return MessageFormats.ranks(culprits())
        + (absent(false).isEmpty() ? " left before the others had joined" : " never joined")
        + (coordinatorPort == null
            ? ""
            : " at port " + coordinatorPort.port() + " of " + LocalAddresses.hostName())
        + (refusal == null ? "" : " (the coordinator " + refusal + ")");
  }

  @Override
  void release() {
    if (portFile != null) {
      portFile.delete();
    }
    if (binder != null) {
      binder.close();
    }
    if (coordinatorPort != null && latecomers == null) {
      coordinatorPort.close();
    }
  }

  /** A rank that waits for the list of members. It closes the connection once it has that. */
  private final class Client implements FramedSocket.Handler {
    private final int rank;
    private final long process;
    private final FramedSocket connection;

    Client(ConnectRequest.ToJoin request, FramedSocket connection) {
      rank = request.rank();
      process = request.process();
      this.connection = connection;
      connection.handOver(this);
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (frame.getByte() == REGISTER) {
        registered.put(rank, Member.founding(frame.getLong(), rank, PeerAddress.decode(frame)));
        everJoined.set(rank);
        step(RendezvousServer.this::concludeIfComplete);
      } else {
        step(() -> connection.send(missing()));
      }
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      clients.remove(rank);
      registered.remove(rank);
    }
  }
}
