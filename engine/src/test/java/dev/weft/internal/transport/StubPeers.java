package dev.weft.internal.transport;

import dev.weft.internal.config.Settings;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.SocketStream;
import dev.weft.internal.net.Topic;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Phaser;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** A control channel within one JVM that has no threads, so that a test decides every step. */
public final class StubPeers implements ControlChannel {
  private record Mailbox(int from, int to, Topic topic) {}

  private static final class Job {
    final InetAddress address;
    final byte[][] gathered;
    final Phaser round;
    final Map<Mailbox, CompletableFuture<byte[]>> descriptions = new ConcurrentHashMap<>();
    final Map<Mailbox, Service> services = new ConcurrentHashMap<>();
    final Map<Mailbox, Queue<byte[]>> mail = new ConcurrentHashMap<>();
    final Map<Mailbox, CompletableFuture<DataConnection>> callers = new ConcurrentHashMap<>();
    volatile int advisedStripes = 1;

    Job(int size, InetAddress address) {
      this.address = address;
      this.gathered = new byte[size][];
      this.round = new Phaser(size);
    }
  }

  private final Job job;
  private final int rank;
  private final Settings settings;
  private int rounds;

  private StubPeers(Job job, int rank, Map<String, String> variables) {
    this.job = job;
    this.rank = rank;
    Map<String, String> all = new HashMap<>(variables);
    all.putIfAbsent("WEFT_LIVENESS", "5s");
    this.settings = new Settings(all);
  }

  public static List<StubPeers> job(int size, IntFunction<Map<String, String>> variables) {
    return job(size, variables, InetAddress.getLoopbackAddress());
  }

  public static List<StubPeers> job(
      int size, IntFunction<Map<String, String>> variables, InetAddress loopback) {
    Job job = new Job(size, loopback);
    List<StubPeers> ranks = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      ranks.add(new StubPeers(job, rank, variables.apply(rank)));
    }
    return ranks;
  }

  /** Runs a step that may wait for the other ranks, on a thread for each rank. */
  public static <T> List<T> onEach(List<StubPeers> ranks, Function<StubPeers, T> step) {
    List<CompletableFuture<T>> results = new ArrayList<>();
    for (StubPeers peers : ranks) {
      results.add(
          CompletableFuture.supplyAsync(
              () -> step.apply(peers), task -> Thread.ofPlatform().daemon().start(task)));
    }
    return results.stream().map(CompletableFuture::join).toList();
  }

  /** Makes all later connections of the job look like those of a long path. */
  public void adviseStripes(int stripes) {
    job.advisedStripes = stripes;
  }

  /** How many connections the ranks of the job have asked for. */
  public int connections() {
    return job.callers.size();
  }

  /** How often this rank has called {@link #allGather}. */
  public int rounds() {
    return rounds;
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return job.gathered.length;
  }

  @Override
  public Settings settings() {
    return settings;
  }

  @Override
  public long jobId() {
    return System.identityHashCode(job);
  }

  @Override
  public String hostName(int rank) {
    return "localhost";
  }

  @Override
  public void publish(String service, byte[] description) {
    published(rank, service).complete(description.clone());
  }

  @Override
  public byte[] description(int member, String service) {
    return published(member, service).join().clone();
  }

  @Override
  public void shareDescriptions() {
    allGather(new byte[0]);
  }

  private CompletableFuture<byte[]> published(int member, String service) {
    return job.descriptions.computeIfAbsent(
        new Mailbox(member, member, new Topic(service, 0)), unused -> new CompletableFuture<>());
  }

  @Override
  public List<byte[]> allGather(byte[] mine) {
    rounds++;
    job.gathered[rank] = mine;
    job.round.arriveAndAwaitAdvance();
    List<byte[]> all = List.of(job.gathered);
    job.round.arriveAndAwaitAdvance();
    return all;
  }

  @Override
  public void post(int peer, Topic topic, byte[] message) {
    Service service = job.services.get(new Mailbox(peer, peer, topic));
    if (service == null) {
      queue(new Mailbox(rank, peer, topic)).add(message);
    } else {
      service.received(rank, message);
    }
  }

  @Override
  public void serve(Topic topic, Service service) {
    job.services.put(new Mailbox(rank, rank, topic), service);
  }

  @Override
  public Duration liveness() {
    return settings.job().liveness();
  }

  @Override
  public PeerState peerState(int peer) {
    return PeerState.PRESENT;
  }

  @Override
  public byte @Nullable [] take(int peer, Topic topic) {
    return queue(new Mailbox(peer, rank, topic)).poll();
  }

  @Override
  public CompletableFuture<DataConnection> connect(int peer, Topic topic) {
    CompletableFuture<DataConnection> mine = new CompletableFuture<>();
    Mailbox pair = new Mailbox(Math.min(rank, peer), Math.max(rank, peer), topic);
    CompletableFuture<DataConnection> theirs = job.callers.putIfAbsent(pair, mine);
    if (theirs != null) {
      try (ServerSocketChannel server = ServerSocketChannel.open()) {
        server.bind(new InetSocketAddress(job.address, 0));
        SocketChannel client = SocketChannel.open(server.getLocalAddress());
        deliver(server.accept(), theirs);
        deliver(client, mine);
      } catch (IOException e) {
        mine.completeExceptionally(e);
        theirs.completeExceptionally(e);
      }
    }
    return mine;
  }

  @Override
  public void forget(int peer, Topic topic) {
    job.mail.remove(new Mailbox(peer, rank, topic));
  }

  private Queue<byte[]> queue(Mailbox mailbox) {
    return job.mail.computeIfAbsent(mailbox, unused -> new ConcurrentLinkedQueue<>());
  }

  private void deliver(SocketChannel channel, CompletableFuture<DataConnection> to)
      throws IOException {
    if (!to.complete(new DataConnection(new SocketStream(channel), job.advisedStripes))) {
      channel.close();
    }
  }
}
