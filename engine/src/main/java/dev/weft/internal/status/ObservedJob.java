package dev.weft.internal.status;

import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A running job, from outside. One thread at a time may use it. */
public final class ObservedJob {
  private final ObserverClient client;

  /** The members that have answered only through another. */
  private final Set<Member> indirect = ConcurrentHashMap.newKeySet();

  private Membership members;

  /** An address at which the member that listed the others has been reached. */
  private InetSocketAddress entrance;

  ObservedJob(ObserverClient client, Membership members, InetSocketAddress entrance) {
    this.client = client;
    this.members = members;
    this.entrance = entrance;
  }

  /** As in the names of the job's dumps. */
  public String id() {
    return idOf(members);
  }

  static String idOf(Membership members) {
    return HexFormat.of().toHexDigits(members.jobId());
  }

  /** Whether the job was found through a listing, and has another token than this. */
  boolean isListedWithOtherThan(JobToken token) {
    JobToken key = new JobToken(token.observerKey(client.keyedJob()));
    // Secrets are equal if what they sign is.
    return client.keyedJob() != 0
        && !key.observerKey(0).equals(client.credentials().token().observerKey(0));
  }

  /** Asks every rank what it is doing. */
  public Survey survey() throws IOException, InterruptedException {
    return survey(Map.of());
  }

  /** The same, but without waiting again for the ranks that were silent a moment ago. */
  public Survey surveyAgain(Survey earlier) throws IOException, InterruptedException {
    Map<Integer, Survey.Answer> silent = new HashMap<>();
    for (Survey.Answer answer : earlier.ranks()) {
      if (answer.reach() == Reach.MUTE || answer.reach() == Reach.NO_CONTACT) {
        silent.put(answer.rank(), answer);
      }
    }
    return survey(silent);
  }

  private Survey survey(Map<Integer, Survey.Answer> known)
      throws IOException, InterruptedException {
    Map<Integer, Survey.Answer> answers = new ConcurrentHashMap<>(known);
    long start = System.nanoTime();
    AtomicLong span = new AtomicLong();
    askAll(
        Question.Subject.SNAPSHOT,
        everyone().stream().filter(member -> !known.containsKey(member.rank())).toList(),
        (member, reply) -> {
          RankSnapshot snapshot = null;
          if (reply.isAnswer()) {
            span.accumulateAndGet(System.nanoTime() - start, Math::max);
            snapshot = RankSnapshot.decode(reply.answer());
          }
          answers.put(member.rank(), answer(member, reply, snapshot));
        });
    Survey survey = new Survey(id(), List.copyOf(new TreeMap<>(answers).values()), span.get());
    return learnNewMembers(survey) ? survey() : survey;
  }

  /**
   * Writes the dump of every rank that answers into a folder, which must exist.
   *
   * @return what came of asking each rank, without snapshots
   */
  public List<Survey.Answer> fetchDumps(Path folder) throws IOException, InterruptedException {
    Map<Integer, Survey.Answer> answers = new ConcurrentHashMap<>();
    askAll(
        Question.Subject.DUMP,
        everyone(),
        (member, reply) -> {
          if (reply.isAnswer()) {
            PackedDump.unpack(reply.answer(), folder, id(), member.rank());
          }
          answers.put(member.rank(), answer(member, reply, null));
        });
    return List.copyOf(new TreeMap<>(answers).values());
  }

  private Survey.Answer answer(Member member, Reply reply, @Nullable RankSnapshot snapshot) {
    String address = LocalAddresses.show(seenFrom(entrance.getAddress(), member).getFirst());
    return new Survey.Answer(
        member.rank(), member.address().host(), address, reply.reach, reply.reason(), snapshot);
  }

  /** Returns whether a rank knew a later membership, which is now the one in use. */
  private boolean learnNewMembers(Survey survey) throws InterruptedException {
    for (Member member : everyone()) {
      RankSnapshot snapshot = survey.snapshot(member.rank());
      if (snapshot != null && snapshot.epoch() > members.epoch()) {
        List<InetSocketAddress> addresses = addressesOf(member);
        Reply reply = client.ask(addresses, member.id(), Question.Subject.MEMBERS, Question.NOBODY);
        if (reply.isAnswer()) {
          members = MemberList.decode(reply.answer());
          entrance = addresses.getFirst();
          return true;
        }
      }
    }
    return false;
  }

  private List<Member> everyone() {
    return IntStream.range(0, members.size()).mapToObj(members::member).toList();
  }

  private void askAll(Question.Subject subject, List<Member> asked, MemberPoll.Receiver receiver)
      throws IOException, InterruptedException {
    new MemberPoll((member, forwardTo) -> ask(member, subject, forwardTo), indirect, receiver)
        .run(asked);
  }

  private Reply ask(Member member, Question.Subject subject, int forwardTo)
      throws InterruptedException {
    return client.ask(addressesOf(member), member.id(), subject, forwardTo);
  }

  private List<InetSocketAddress> addressesOf(Member member) {
    return member.equals(members.self())
        ? List.of(entrance)
        : seenFrom(entrance.getAddress(), member);
  }

  /** A member's addresses. One that is only good on the host that listed it becomes that host's. */
  static List<InetSocketAddress> seenFrom(InetAddress listingHost, Member member) {
    List<InetSocketAddress> sockets = new ArrayList<>();
    for (InetSocketAddress socket : member.address().sockets()) {
      InetAddress address = socket.getAddress();
      boolean local =
          address.isAnyLocalAddress()
              || (address.isLoopbackAddress() && !listingHost.isLoopbackAddress());
      sockets.add(local ? new InetSocketAddress(listingHost, socket.getPort()) : socket);
    }
    return sockets;
  }
}
