package dev.weft.internal.shrink;

import dev.weft.WeftException;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Runs the real protocol for a whole group on one thread, with a made-up clock and network. The
 * seed fixes everything that happens.
 */
final class AgreementSimulation {
  static final long MILLISECOND = 1_000_000;

  private record Event(long time, long order, Runnable action) {}

  final Random random;
  final List<Member> members = new ArrayList<>();

  /** The chances that a message is lost and repeated, and the longest that one takes. */
  double loss;

  double repetition;
  long longestDelay = MILLISECOND;

  private final List<Integer> ranks;
  private final Queue<Event> events =
      new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::order));
  private long now;
  private long scheduled;

  AgreementSimulation(int size, long seed) {
    random = new Random(seed);
    ranks = IntStream.range(0, size).boxed().toList();
    ranks.forEach(rank -> members.add(new Member(rank, size)));
  }

  void after(long delay, Runnable action) {
    events.add(new Event(now + delay, scheduled++, action));
  }

  /** Runs until nothing is left to happen. */
  void run() {
    for (Event event = events.poll(); event != null; event = events.poll()) {
      now = event.time;
      event.action.run();
    }
  }

  /** Drops all that one rank sends to another, which notices a little later, or lets it through. */
  void cut(int from, int to, boolean cut) {
    Member receiver = members.get(to);
    receiver.isCut[from] = cut;
    after(
        random.nextLong(300 * MILLISECOND),
        () -> receiver.learn(from, receiver.isCut[from] ? PeerState.SILENT : PeerState.PRESENT));
  }

  /** Ends a rank. Each peer gets proof of that if it is a witness, and otherwise only a reset. */
  void kill(int rank, IntPredicate isWitness) {
    members.get(rank).dead = true;
    for (Member peer : members) {
      PeerState seen = isWitness.test(peer.rank) ? PeerState.DEAD : PeerState.BROKEN;
      after(random.nextLong(2 * longestDelay), () -> peer.learn(rank, seen));
    }
  }

  /** One rank, with what it knows of the others. */
  final class Member implements PeerView, SurvivorAgreement.Output {
    final SurvivorAgreement agreement = new SurvivorAgreement(this, this);
    final int rank;
    boolean dead;

    /** What it brings to the agreement. */
    Readiness readiness = Readiness.PLAIN;

    /** What its call returned or threw. */
    Successor successor;

    List<Integer> survivors;

    WeftException error;

    private final PeerState[] states;
    private final boolean[] isCut;
    private boolean decisionTold;

    Member(int rank, int size) {
      this.rank = rank;
      states = ranks.stream().map(_ -> PeerState.PRESENT).toArray(PeerState[]::new);
      isCut = new boolean[size];
    }

    void callShrink() {
      var limits = new ShrinkProtocol.Limits(200 * MILLISECOND, 1500 * MILLISECOND, _ -> false);
      step(new ShrinkProtocol(agreement, this, "0", ranks, readiness, limits, random), now);
    }

    private void step(ShrinkProtocol protocol, long start) {
      if (dead) {
        return;
      }
      try {
        successor = protocol.step(now - start);
        survivors = successor == null ? null : successor.survivors();
      } catch (WeftException e) {
        error = e;
        agreement.withdraw();
        return;
      }
      if (survivors == null) {
        after(1 + random.nextLong(20 * MILLISECOND), () -> step(protocol, start));
      }
    }

    private void learn(int peer, PeerState state) {
      if (!states[peer].isLost()) {
        states[peer] = state;
      }
    }

    @Override
    public void send(int peer, AgreementMessage message) {
      byte[] bytes = message.encode(new MessageEncoder()).toBytes();
      Member receiver = members.get(peer);
      do {
        if (random.nextDouble() >= loss) {
          after(random.nextLong(longestDelay), () -> receiver.deliver(rank, bytes));
        }
      } while (random.nextDouble() < repetition);
    }

    /** Nothing arrives over a connection that has ended. */
    private void deliver(int sender, byte[] bytes) {
      if (!dead && !isCut[sender] && !states[sender].isLost()) {
        agreement.receive(sender, AgreementMessage.decode(new MessageDecoder(bytes), ranks.size()));
      }
    }

    @Override
    public void decided() {
      if (!decisionTold) {
        decisionTold = true;
        peers(_ -> true)
            .forEach(peer -> send(peer, new AgreementMessage.Decided(agreement.decision())));
      }
    }

    @Override
    public int self() {
      return rank;
    }

    @Override
    public String name(int other) {
      return "rank " + other;
    }

    @Override
    public PeerState state(int other) {
      return states[other];
    }

    @Override
    public List<Integer> unheard() {
      return peers(peer -> states[peer] != PeerState.PRESENT);
    }

    @Override
    public List<Integer> connected() {
      return peers(peer -> !states[peer].isLost());
    }

    @Override
    public List<Integer> gone() {
      return peers(peer -> states[peer].isGone());
    }

    @Override
    public boolean isExiting() {
      return false;
    }

    @Override
    public long nanoTime() {
      return now;
    }

    private List<Integer> peers(IntPredicate which) {
      return ranks.stream().filter(peer -> peer != rank && which.test(peer)).toList();
    }
  }
}
