package dev.weft.internal.net;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.result;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** A peer must hear of a full heap last, but a starved rank must not seem alive for saying so. */
class FullHeapReportTest implements FramedSocket.Handler {
  private final List<String> received = new CopyOnWriteArrayList<>();

  @Test
  void theReportSurvivesItsOwnShortageAndFollowsEachFrameThatGetsOutOnce() throws IOException {
    EventLoop loop = new EventLoop("test-heap");
    try (ServerSocketChannel server = ServerSocketChannel.open()) {
      server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      ByteStream near = new SocketStream(SocketChannel.open(server.getLocalAddress()));
      ByteStream far = new SocketStream(server.accept());
      FutureTask<FramedSocket> opened =
          new FutureTask<>(
              () -> {
                var unused = new FramedSocket(loop, far, this);
                return new FramedSocket(loop, near, this);
              });
      loop.execute(opened);
      FramedSocket sender = result(opened);

      ByteBuffer report = FramedSocket.prepare(frame("full"));
      AtomicInteger reports = new AtomicInteger();
      Runnable whenFull =
          () -> {
            if (reports.incrementAndGet() == 1) {
              throw new OutOfMemoryError();
            }
            sender.sendPrepared(report);
          };
      loop.execute(() -> loop.watchMemory(whenFull, (cause, lasting) -> {}, Long.MAX_VALUE));
      AtomicInteger tries = new AtomicInteger();
      loop.execute(
          () -> {
            if (tries.incrementAndGet() == 4) {
              sender.send(frame("ping"));
            }
            if (tries.get() < 7) {
              throw new OutOfMemoryError();
            }
            sender.send(frame("recovered"));
          });

      await("the shortage is over", () -> received.contains("recovered"));
      assertThat(received).containsExactly("full", "ping", "full", "recovered");
    } finally {
      loop.stop();
    }
  }

  private static byte[] frame(String text) {
    return new MessageEncoder().putText(text).toBytes();
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    received.add(frame.getText());
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {}
}
