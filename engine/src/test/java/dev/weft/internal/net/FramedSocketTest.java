package dev.weft.internal.net;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.result;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class FramedSocketTest {
  private static final int FRAMES = 2000;

  /** Keeps bytes in buffers of its own in both directions, as a stream that encrypts does. */
  private static final class BufferedStream implements ByteStream {
    private final ByteStream socket;
    private final ByteBuffer input = ByteBuffer.allocate(1 << 16).flip();
    private final ByteBuffer output = ByteBuffer.allocate(1 << 16);
    private int flushes;

    BufferedStream(SocketChannel channel) throws IOException {
      socket = new SocketStream(channel);
    }

    @Override
    public int read(ByteBuffer buffer) throws IOException {
      boolean ended = socket.read(input.compact()) < 0;
      int count = move(input.flip(), buffer);
      return ended && count == 0 ? -1 : count;
    }

    @Override
    public int write(ByteBuffer buffer) {
      return move(buffer, output);
    }

    private static int move(ByteBuffer from, ByteBuffer to) {
      byte[] bytes = new byte[Math.min(from.remaining(), to.remaining())];
      from.get(bytes);
      to.put(bytes);
      return bytes.length;
    }

    /** Most calls find the socket full, so that the last frames need several. */
    @Override
    public boolean flush() throws IOException {
      if (++flushes % (FRAMES + 10) == 0) {
        socket.write(output.flip());
        output.compact();
      }
      return output.position() == 0;
    }

    @Override
    public int available() throws IOException {
      return input.remaining() + socket.available();
    }

    @Override
    public void shutdownOutput() {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() throws IOException {
      socket.close();
    }

    @Override
    public InetSocketAddress localAddress() {
      return socket.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
      return socket.remoteAddress();
    }

    @Override
    public SelectableChannel selectable() {
      return socket.selectable();
    }
  }

  @Test
  void framesThatWaitInAStreamsOwnBuffersAreStillDelivered() throws IOException {
    List<Integer> received = new CopyOnWriteArrayList<>();
    FramedSocket.Handler handler =
        new FramedSocket.Handler() {
          @Override
          public void received(FramedSocket connection, MessageDecoder frame) {
            received.add(frame.getInt());
          }

          @Override
          public void ended(FramedSocket connection, @Nullable IOException cause) {}
        };
    EventLoop loop = new EventLoop("test-frames");
    try (ServerSocketChannel server = ServerSocketChannel.open()) {
      server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      ByteStream near = new BufferedStream(SocketChannel.open(server.getLocalAddress()));
      ByteStream far = new BufferedStream(server.accept());
      FutureTask<List<Boolean>> flushed =
          new FutureTask<>(
              () -> {
                FramedSocket sender = new FramedSocket(loop, near, handler);
                FramedSocket receiver = new FramedSocket(loop, far, handler);
                for (int i = 0; i < FRAMES; i++) {
                  sender.send(new MessageEncoder().putInt(i).toBytes());
                }
                return List.of(sender.isFlushed(), receiver.isFlushed());
              });
      loop.execute(flushed);
      assertThat(result(flushed)).containsExactly(false, true);
      await("every frame arrives", () -> received.size() >= FRAMES);
      assertThat(received).isEqualTo(IntStream.range(0, FRAMES).boxed().toList());
    } finally {
      loop.stop();
    }
  }
}
