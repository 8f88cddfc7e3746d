package dev.weft.bootstrap;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Length-prefixed frames on a socket, driven by the event loop. It never reads past a frame, so the
 * socket can be handed to a transport after the handshake.
 */
final class Connection {
  /** The longest frame from someone who has not yet proved the token. */
  static final int STRANGER_LIMIT = 1024;

  static final int MEMBER_LIMIT = 64 << 20;
  private static final int CHUNK = 64 << 10;
  private static final int FRAMES_PER_TURN = 256;

  /** Hears what happens on a connection. */
  interface Handler {
    void received(Connection connection, Decoder frame);

    /** The connection is closed. There is no cause if the other side closed it in good order. */
    void ended(Connection connection, @Nullable IOException cause);
  }

  private final SocketChannel channel;
  private final SelectionKey key;
  private final InetSocketAddress local;
  private final InetSocketAddress remote;
  private final ByteBuffer header = ByteBuffer.allocate(Integer.BYTES);
  private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
  private Handler handler;
  private int limit = STRANGER_LIMIT;
  private @Nullable ByteBuffer body;
  private @Nullable IOException writeFailure;

  Connection(EventLoop loop, SocketChannel channel, Handler handler) throws IOException {
    this.channel = channel;
    this.handler = handler;
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    local = (InetSocketAddress) channel.getLocalAddress();
    remote = (InetSocketAddress) channel.getRemoteAddress();
    key = loop.register(channel, SelectionKey.OP_READ, this::ready);
  }

  InetSocketAddress local() {
    return local;
  }

  InetSocketAddress remote() {
    return remote;
  }

  /** Hands the connection, now authenticated, to the part that uses it. */
  void trust(Handler next) {
    handler = next;
    limit = MEMBER_LIMIT;
  }

  void send(byte[] frame) {
    if (!key.isValid() || writeFailure != null) {
      return;
    }
    if (frame.length <= CHUNK) {
      ByteBuffer whole = ByteBuffer.allocate(Integer.BYTES + frame.length);
      unsent.add(whole.putInt(frame.length).put(frame).flip());
    } else {
      unsent.add(ByteBuffer.allocate(Integer.BYTES).putInt(frame.length).flip());
      for (int start = 0; start < frame.length; start += CHUNK) {
        unsent.add(ByteBuffer.wrap(frame, start, Math.min(CHUNK, frame.length - start)));
      }
    }
    write();
  }

  boolean isFlushed() {
    return unsent.isEmpty();
  }

  /** Takes the socket out of the loop. */
  SocketChannel detach() {
    key.cancel();
    return channel;
  }

  /** Closes the socket without telling the handler. */
  void close() {
    unsent.clear();
    EventLoop.closeQuietly(channel);
  }

  private void ready() {
    write();
    try {
      int frames = 0;
      while (frames < FRAMES_PER_TURN && key.isValid() && readFrame()) {
        frames++;
      }
    } catch (IOException e) {
      end(e);
    } catch (Decoder.MalformedException e) {
      end(new ProtocolException(e.getMessage()));
    }
  }

  private void write() {
    try {
      for (ByteBuffer next = unsent.peek(); next != null; next = unsent.peek()) {
        channel.write(next);
        if (next.hasRemaining()) {
          break;
        }
        unsent.remove();
      }
    } catch (IOException e) {
      // Reading ends the connection, once the other side's last words have been heard.
      writeFailure = e;
      unsent.clear();
    }
    key.interestOps(SelectionKey.OP_READ | (unsent.isEmpty() ? 0 : SelectionKey.OP_WRITE));
  }

  private boolean readFrame() throws IOException {
    if (!fill(header)) {
      return false;
    }
    int length = header.getInt(0);
    if (length < 1 || length > limit) {
      throw new ProtocolException(
          "it announced a frame of "
              + Integer.toUnsignedString(length)
              + " bytes, which is not Weft's protocol");
    }
    ByteBuffer frame = body == null ? ByteBuffer.allocate(Math.min(length, CHUNK)) : body;
    // Memory grows with the bytes that really arrive, not with the announced length.
    while (fill(frame)) {
      if (frame.capacity() == length) {
        body = null;
        header.clear();
        handler.received(this, new Decoder(frame.array()));
        return true;
      }
      frame = ByteBuffer.allocate(Math.min(length, 2 * frame.capacity())).put(frame.flip());
    }
    body = frame;
    return false;
  }

  private boolean fill(ByteBuffer buffer) throws IOException {
    if (buffer.hasRemaining() && channel.read(buffer) < 0) {
      end(writeFailure);
    }
    return !buffer.hasRemaining();
  }

  private void end(@Nullable IOException cause) {
    close();
    handler.ended(this, cause);
  }
}
