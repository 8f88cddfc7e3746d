package dev.weft.internal.control;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.result;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.EncryptionSetting;
import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.Topic;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.PeerAddress;
import dev.weft.internal.rendezvous.RendezvousResult;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectionManagerTest {
  private static final Topic TOPIC = new Topic("test", 0);

  /** One member's control connections, with a membership that the test makes up. */
  private static final class Node implements AutoCloseable {
    final Credentials credentials = new Credentials(new JobToken("s3cret"), EncryptionSetting.AUTO);
    final Mailbox mailbox = new Mailbox();
    final EventLoop loop = new EventLoop("test-control");
    final Acceptor acceptor;

    Node() throws IOException {
      FutureTask<Acceptor> opened =
          new FutureTask<>(() -> new Acceptor(loop, credentials, loopback(0)));
      loop.execute(opened);
      acceptor = result(opened);
    }

    ConnectionManager start(long epoch, Member self, Member... members) {
      Membership membership = new Membership(7, epoch, List.of(members), self.id());
      RendezvousResult joined = new RendezvousResult(loop, credentials, membership, acceptor, null);
      return ConnectionManager.start(joined, false, mailbox, Duration.ofMinutes(1));
    }

    @Override
    public void close() {
      loop.stop();
    }
  }

  private static InetSocketAddress loopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  private static Member member(long id, int rank, long admitted, int port) {
    return new Member(id, rank, admitted, new PeerAddress(List.of(loopback(port)), "localhost"));
  }

  private static void post(ConnectionManager from, Member to, byte[] message) {
    byte[] frame = ConnectionManager.postFrame(TOPIC, message);
    from.loop.execute(() -> from.session(to).send(frame));
  }

  private static void assertRefused(ConnectionManager from, Member to) {
    post(from, to, new byte[] {-1});
    await(
        "the connection is refused",
        () -> from.existingSession(to) != null && from.existingSession(to).state().isLost());
    assertThat(Objects.requireNonNull(from.existingSession(to)).lastProblem())
        .contains("belongs to another job or an earlier attempt");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void connectionsThatAreCutInTheMiddleOfAFrameLoseAndRepeatNothing(boolean reset)
      throws IOException {
    try (Node first = new Node();
        Node second = new Node();
        CuttingProxy proxy = new CuttingProxy(6, reset)) {
      Member zero = member(10, 0, 1, proxy.relayTo(first.acceptor.port()));
      Member one = member(11, 1, 1, proxy.relayTo(second.acceptor.port()));
      List<byte[]> atZero = new CopyOnWriteArrayList<>();
      List<byte[]> atOne = new CopyOnWriteArrayList<>();
      first.mailbox.serve(TOPIC, (peer, message) -> atZero.add(message));
      second.mailbox.serve(TOPIC, (peer, message) -> atOne.add(message));
      ConnectionManager ofZero = first.start(1, zero, zero, one);
      ConnectionManager ofOne = second.start(1, one, zero, one);
      List<byte[]> sent = new ArrayList<>();
      Random random = new Random(1);
      for (int i = 0; i < 100; i++) {
        byte[] message = new byte[CuttingProxy.LARGE_FRAME + random.nextInt(100_000)];
        random.nextBytes(message);
        sent.add(message);
        post(ofZero, one, message);
        post(ofOne, zero, message);
      }
      await("all messages arrive", () -> atZero.size() >= 100 && atOne.size() >= 100);
      assertThat(proxy.cuts()).isEqualTo(6);
      assertThat(atZero).containsExactlyElementsOf(sent);
      assertThat(atOne).containsExactlyElementsOf(sent);
    }
  }

  @Test
  void aNewcomerAndTheMemberWhoseRankItTookAreNeverMistakenForEachOther() throws IOException {
    try (Node survivor = new Node();
        Node predecessor = new Node();
        Node newcomer = new Node();
        Node outdated = new Node()) {
      Member zero = member(10, 0, 1, survivor.acceptor.port());
      Member oldOne = member(11, 1, 1, newcomer.acceptor.port());
      Member newOne = member(12, 1, 2, newcomer.acceptor.port());
      Member two = member(13, 2, 1, outdated.acceptor.port());
      ConnectionManager ofSurvivor = survivor.start(2, zero, zero, newOne, two);
      ConnectionManager ofNewcomer = newcomer.start(2, newOne, zero, newOne, two);

      assertRefused(predecessor.start(1, oldOne, zero, oldOne, two), zero);
      assertRefused(outdated.start(1, two, zero, oldOne, two), oldOne);
      assertThat(ofSurvivor.knownPeers()).isEmpty();
      assertThat(ofNewcomer.knownPeers()).isEmpty();

      post(ofNewcomer, zero, new byte[] {1});
      post(ofNewcomer, zero, new byte[] {2});
      await("a message arrives", () -> survivor.mailbox.take(new Slot(newOne, TOPIC)) != null);
      assertThat(survivor.mailbox.take(new Slot(oldOne, TOPIC))).isNull();
      assertThat(ofSurvivor.existingSession(oldOne)).isNull();
      assertThat(ofSurvivor.existingSession(newOne)).isNotNull();
    }
  }

  @Test
  void anUnknownEpochIsRefused() throws IOException {
    try (Node first = new Node();
        Node second = new Node()) {
      Member zero = member(10, 0, 1, first.acceptor.port());
      Member one = member(11, 1, 1, second.acceptor.port());
      first.start(1, zero, zero, one);
      assertRefused(second.start(2, one, zero, one), zero);
    }
  }
}
