package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives frames, each a four-byte length and that many bytes, on the event loop. It
 * never reads past a frame, so its stream can be handed to a transport after the handshake.
 */
public final class FramedSocket {
  /** The longest frame from someone who has not yet proved the token. */
  public static final int HANDSHAKE_LIMIT = 1024;

  public static final int MEMBER_LIMIT = 64 << 20;
  private static final int CHUNK = 64 << 10;
  private static final int FRAMES_PER_TURN = 256;

  /** Is told what happens on a connection. */
  public interface Handler {
    void received(FramedSocket connection, MessageDecoder frame);

    /** The connection is closed. There is no cause if the other side closed it in good order. */
    void ended(FramedSocket connection, @Nullable IOException cause);
  }

  private final EventLoop loop;
  private final Runnable ready = this::ready;
  private final SelectionKey key;

  private final ByteBuffer header = ByteBuffer.allocate(Integer.BYTES);

  /** Not an ArrayDeque, which loses its content if it cannot grow. */
  private final Queue<ByteBuffer> unsent = new ConcurrentLinkedQueue<>();

  /** A frame that was made in advance, and goes ahead of the queue until it is written. */
  private @Nullable ByteBuffer prepared;

  private boolean preparedWasLast;

  private ByteStream stream;
  private Handler handler;
  private int limit = HANDSHAKE_LIMIT;
  private int advisedStripes = 1;
  private @Nullable ByteBuffer body;
  private @Nullable IOException failure;

  /** Whether the stream still holds bytes that it has taken. */
  private boolean heldBack;

  /** Set from the connection's end until its handler has been told. */
  private boolean ending;

  /** Whether memory ran out in a step of the handshake, which cannot be repeated. */
  private boolean handshakeCutShort;

  FramedSocket(EventLoop loop, ByteStream stream, Handler handler) throws IOException {
    this.loop = loop;
    this.stream = stream;
    this.handler = handler;
    key = loop.register(stream.selectable(), SelectionKey.OP_READ, ready);
  }

  public InetSocketAddress local() {
    return stream.localAddress();
  }

  public InetSocketAddress remote() {
    return stream.remoteAddress();
  }

  /** Encrypts all that follows. The frames so far are short, and the kernel has taken them. */
  TlsStream startTls(SSLEngine engine) throws IOException {
    TlsStream tls = new TlsStream(stream, engine);
    stream = tls;
    write();
    return tls;
  }

  /** Hands the connection, now authenticated, to the part that uses it. */
  public void handOver(Handler next) {
    handler = next;
    limit = MEMBER_LIMIT;
  }

  public void send(byte[] frame) {
    if (!key.isValid() || failure != null) {
      return;
    }
    unsent.add(prepare(frame));
    preparedWasLast = false;
    write();
  }

  /** A frame as it travels. */
  public static ByteBuffer prepare(byte[] frame) {
    return ByteBuffer.allocate(Integer.BYTES + frame.length).putInt(frame.length).put(frame).flip();
  }

  /**
   * Sends a frame from {@link #prepare} although the heap is full, unless others wait to go. It is
   * never sent twice in a row, so a caller may repeat this to keep it the last frame.
   */
  public void sendPrepared(ByteBuffer frame) {
    if (isFlushed() && failure == null && !preparedWasLast) {
      prepared = frame.rewind();
      preparedWasLast = true;
      if (stream instanceof TlsStream) {
        // Unlike a plain socket, the JDK's TLS allocates.
        HeapReserve.makeRoom();
      }
    }
    if (prepared != null) {
      write();
    }
  }

  public boolean isFlushed() {
    return prepared == null && unsent.isEmpty() && !heldBack;
  }

  /** Takes the stream out of the event loop. It then belongs to the caller. */
  public DataConnection detach() {
    DataConnection detached = new DataConnection(stream, advisedStripes);
    stream.beginData();
    key.cancel();
    return detached;
  }

  /** For the accepting side, which tells the other side the answer. */
  int adviseStripes() {
    advisedStripes = stream.adviseStripes();
    return advisedStripes;
  }

  void takeAdvice(int stripes) {
    advisedStripes = stripes;
  }

  /** Closes the socket without telling the handler. */
  public void close() {
    dropUnsent();
    EventLoop.closeQuietly(stream);
  }

  private void ready() {
    if (ending || handshakeCutShort) {
      end(ending ? failure : new IOException("memory ran out in the handshake"));
      return;
    }
    write();
    try {
      int frames = 0;
      while (frames < FRAMES_PER_TURN && key.isValid() && readFrame()) {
        frames++;
      }
      if (frames == FRAMES_PER_TURN) {
        // The selector does not see input that waits in the stream's own buffer.
        loop.after(0, ready);
      } else if (unsent.isEmpty()) {
        // Reading may have given the stream something of its own to send.
        write();
      }
    } catch (IOException e) {
      end(e);
    } catch (MessageDecoder.MalformedException e) {
      end(new ProtocolException(e.getMessage()));
    }
  }

  private void write() {
    if (!key.isValid()) {
      return;
    }
    try {
      if (prepared != null) {
        stream.write(prepared);
        prepared = prepared.hasRemaining() ? prepared : null;
      }
      for (ByteBuffer next = unsent.peek();
          next != null && prepared == null;
          next = unsent.peek()) {
        // The JDK copies all that it is offered to a native buffer first.
        stream.write(next.limit(Math.min(next.capacity(), next.position() + CHUNK)));
        if (next.hasRemaining()) {
          break;
        } else if (next.position() == next.capacity()) {
          unsent.remove();
        }
      }
      heldBack = !stream.flush();
    } catch (IOException e) {
      // Reading ends the connection, once the other side's last frames have been read.
      failure = e;
      dropUnsent();
    }
    key.interestOps(SelectionKey.OP_READ | (isFlushed() ? 0 : SelectionKey.OP_WRITE));
  }

  private void dropUnsent() {
    prepared = null;
    unsent.clear();
    heldBack = false;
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
    body = frame;
    // Memory grows with the bytes that really arrive, not with the announced length.
    while (fill(frame)) {
      if (frame.capacity() == length) {
        deliver(frame.array());
        return true;
      }
      frame = ByteBuffer.allocate(Math.min(length, 2 * frame.capacity())).put(frame.flip());
      body = frame;
    }
    return false;
  }

  /** A frame whose handler ran out of memory stays, to be delivered again. */
  private void deliver(byte[] frame) {
    boolean handshake = limit == HANDSHAKE_LIMIT;
    boolean again = false;
    try {
      handler.received(this, new MessageDecoder(frame));
    } catch (RuntimeException | Error e) {
      again = HeapReserve.isOutOfMemory(e);
      handshakeCutShort = again && handshake;
      throw e;
    } finally {
      if (!again) {
        body = null;
        header.clear();
      }
    }
  }

  private boolean fill(ByteBuffer buffer) throws IOException {
    if (buffer.hasRemaining() && stream.read(buffer) < 0) {
      end(failure);
    }
    return !buffer.hasRemaining();
  }

  private void end(@Nullable IOException cause) {
    failure = cause;
    handshakeCutShort = false;
    ending = true;
    close();
    handler.ended(this, cause);
    ending = false;
  }
}
