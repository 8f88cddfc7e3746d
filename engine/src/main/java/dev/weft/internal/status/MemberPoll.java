package dev.weft.internal.status;

import dev.weft.internal.rendezvous.Member;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;

/**
 * Puts one question to many members. Each is asked directly, so that one that hangs or has died
 * hides no other. Those that cannot be reached from here are then asked through those that can.
 */
final class MemberPoll {
  private static final int AT_ONCE = 256;
  private static final int FORWARDED_AT_ONCE = StatusServer.MOST_OBSERVERS / 2;

  /** Sends the question to a member, which answers it or forwards it to a rank. */
  interface Sender {
    Reply ask(Member member, int forwardTo) throws InterruptedException;
  }

  /** Takes each member's reply, on any thread. */
  interface Receiver {
    void accept(Member member, Reply reply) throws IOException;
  }

  private interface Step {
    void run(Member member) throws IOException, InterruptedException;
  }

  /** A member that has answered, and so can forward. */
  private record Relay(Member member, Semaphore turns) {}

  private final Sender sender;
  private final Set<Member> indirect;
  private final Receiver receiver;
  private final Semaphore turns = new Semaphore(AT_ONCE);
  private final List<Relay> relays = new CopyOnWriteArrayList<>();
  private final Map<Member, Reply> unreached = new ConcurrentHashMap<>();

  /** It keeps {@code indirect} up to date: the members that last answered only through another. */
  MemberPoll(Sender sender, Set<Member> indirect, Receiver receiver) {
    this.sender = sender;
    this.indirect = indirect;
    this.receiver = receiver;
  }

  void run(List<Member> members) throws IOException, InterruptedException {
    inParallel(members, this::askDirectly);
    inParallel(unreached.keySet(), this::askThroughRelay);
  }

  private void askDirectly(Member member) throws IOException, InterruptedException {
    Reply reply =
        indirect.remove(member)
            ? Reply.none(Reach.NO_CONTACT, "no rank that can reach it answers")
            : ask(member, Question.NOBODY);
    if (reply.reach == Reach.CLOSED || reply.reach == Reach.NO_CONTACT) {
      unreached.put(member, reply);
      return;
    }
    if (reply.isAnswer()) {
      relays.add(new Relay(member, new Semaphore(FORWARDED_AT_ONCE)));
    }
    receiver.accept(member, reply);
  }

  private void askThroughRelay(Member member) throws IOException, InterruptedException {
    Reply reply = Objects.requireNonNull(unreached.get(member));
    if (!relays.isEmpty()) {
      Relay relay = relayFor(member);
      relay.turns.acquire();
      try {
        Reply forwarded = ask(relay.member, member.rank());
        reply = forwarded.isAnswer() ? Reply.decode(forwarded.answer()) : reply;
      } finally {
        relay.turns.release();
      }
    }
    if (reply.isAnswer()) {
      indirect.add(member);
    }
    receiver.accept(member, reply);
  }

  /** One on the member's own host is the likeliest to reach it. */
  private Relay relayFor(Member member) {
    String host = member.address().host();
    List<Relay> near =
        relays.stream().filter(relay -> relay.member.address().host().equals(host)).toList();
    List<Relay> choice = near.isEmpty() ? relays : near;
    return choice.get(member.rank() % choice.size());
  }

  private Reply ask(Member member, int forwardTo) throws InterruptedException {
    turns.acquire();
    try {
      return sender.ask(member, forwardTo);
    } finally {
      turns.release();
    }
  }

  private static void inParallel(Collection<Member> members, Step step)
      throws IOException, InterruptedException {
    List<Callable<Member>> tasks = new ArrayList<>();
    for (Member member : members) {
      tasks.add(
          () -> {
            step.run(member);
            return member;
          });
    }
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<Member> task : threads.invokeAll(tasks)) {
        task.get();
      }
    } catch (ExecutionException e) {
      Throwable cause = Objects.requireNonNull(e.getCause());
      throw cause instanceof IOException failure
          ? failure
          : new IOException(cause.toString(), cause);
    }
  }
}
