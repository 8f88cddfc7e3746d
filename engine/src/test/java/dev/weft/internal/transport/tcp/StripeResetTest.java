package dev.weft.internal.transport.tcp;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.until;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.config.TcpSettings;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.Topic;
import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.Delivery.Status;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A receiver that closes a long link while it still connects the second stripe leaves the last
 * frame of that handshake unread, so its kernel resets a connection that the sender already has.
 */
class StripeResetTest {
  private static final Topic FIRST = new Topic("tcp", 0);
  private static final Topic SECOND = new Topic("tcp1", 0);

  private final List<StubPeers> job = StubPeers.job(2, rank -> Map.of());

  /** The receiver's end, which its link never gets. */
  private CompletableFuture<DataConnection> secondStripe;

  @BeforeEach
  void interceptSecondStripe() {
    job.getFirst().adviseStripes(2);
    secondStripe = job.getLast().connect(0, SECOND);
  }

  @ParameterizedTest
  @CsvSource({"false, DELIVERED", "true, BROKEN"})
  void theResetIsALossOnlyIfTheStripeCarriedData(boolean carriesData, Status expected)
      throws IOException {
    try (Transport sender = TcpTransport.start(job.getFirst());
        Transport receiver = TcpTransport.start(job.getLast())) {
      Link near = sender.open(new Lane(0, 2), 1);
      Link far = receiver.open(new Lane(0, 2), 0);
      long filling = StripedStream.STRIPE_BYTES - FrameHeader.BYTES;
      complete(new Send(near, 1, heap(filling), false), new Receive(far, 1, heap(filling), 0));
      if (carriesData) {
        until(new Send(near, 2, heap(100), false)::step);
      }
      resetSecondStripe();
      far.close();
      near.close();
      Delivery delivery = near.delivery();
      until(() -> delivery.status(delivery.sent()) != Status.UNCONFIRMED);
      assertThat(delivery.status(delivery.sent())).isEqualTo(expected);
    }
  }

  @Test
  void aLinkThatIsStillOpenEndsInGoodOrderToo() throws IOException {
    CompletableFuture<DataConnection> firstStripe = job.getLast().connect(0, FIRST);
    StripedStream stream =
        new StripedStream(
            1, TcpSettings.AUTO, stripe -> job.getFirst().connect(1, stripe == 0 ? FIRST : SECOND));
    stream.open();
    try {
      assertThat(stream.write(ByteBuffer.allocate(1))).isOne();
      resetSecondStripe();
      firstStripe.join().stream().shutdownOutput();
      until(() -> isAtEnd(stream));
    } finally {
      stream.takeConnections().forEach(GracefulCloser::closeNow);
      firstStripe.join().stream().close();
    }
  }

  private void resetSecondStripe() throws IOException {
    SocketChannel socket = (SocketChannel) secondStripe.join().stream().selectable();
    socket.setOption(StandardSocketOptions.SO_LINGER, 0).close();
  }

  private static boolean isAtEnd(StripedStream stream) {
    try {
      return stream.isAtEnd();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
