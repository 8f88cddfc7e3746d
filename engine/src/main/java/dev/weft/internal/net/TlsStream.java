package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.security.cert.Certificate;
import java.security.cert.CertificateEncodingException;
import java.time.Duration;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;

/**
 * TLS 1.3 over another stream. The records are kept on the heap, where the JDK's AES is fastest.
 *
 * <p>It ends with the socket, and sends no closing alert: Weft's frames show by themselves when a
 * stream was cut short, and an alert that the peer never reads would have its kernel send a reset.
 */
final class TlsStream implements ByteStream {
  private static final int RECORD_HEADER_BYTES = 5;

  /** So many records share a system call, once a connection carries long messages. */
  private static final int RECORDS_PER_CALL = 4;

  /** Several times what the JDK allocates for one record. */
  private static final int WORKING_BYTES = 8 << 10;

  private final ByteStream socket;
  private final SSLEngine engine;
  private final int recordBytes;

  /** What was written before TLS was ready to carry it. */
  private final ByteBuffer early = ByteBuffer.allocate(FramedSocket.HANDSHAKE_LIMIT);

  private boolean handshaking = true;
  private boolean carriesData;

  // The reading side, guarded by this. The buffers hold unread bytes from position to limit.
  private final ByteBuffer decrypted;
  private ByteBuffer incoming;
  private long overheadReceived;
  private boolean ended;
  private boolean readCutShort;

  // The writing side.
  private ByteBuffer outgoing;
  private volatile long overheadSent;
  private boolean shutdownDue;
  private boolean writeCutShort;

  TlsStream(ByteStream socket, SSLEngine engine) throws IOException {
    this.socket = socket;
    this.engine = engine;
    recordBytes = engine.getSession().getPacketBufferSize();
    decrypted = ByteBuffer.allocate(recordBytes).flip();
    incoming = ByteBuffer.allocate(recordBytes).flip();
    outgoing = ByteBuffer.allocate(recordBytes).flip();
    engine.beginHandshake();
  }

  /** The certificate of the side that accepted the connection, as this side has seen it. */
  byte[] acceptorCertificate() throws IOException {
    SSLSession session = engine.getSession();
    Certificate[] chain =
        engine.getUseClientMode() ? session.getPeerCertificates() : session.getLocalCertificates();
    try {
      return chain[0].getEncoded();
    } catch (CertificateEncodingException e) {
      throw new SSLException(e);
    }
  }

  @Override
  public synchronized void beginData() {
    socket.beginData();
    overheadReceived = 0;
    overheadSent = 0;
    carriesData = true;
    if (HeapReserve.isPlentiful()) {
      CipherWarmup.TASK.request();
    }
  }

  @Override
  public synchronized int read(ByteBuffer buffer) throws IOException {
    int start = buffer.position();
    if (handshaking) {
      shakeHands(true);
    }
    while (!handshaking && buffer.hasRemaining()) {
      if (decrypted.hasRemaining()) {
        int count = Math.min(decrypted.remaining(), buffer.remaining());
        buffer.put(decrypted.array(), decrypted.position(), count);
        decrypted.position(decrypted.position() + count);
      } else if (!hasRecord(buffer.position() > start)) {
        break;
      } else if (!decrypt(buffer)) {
        decryptAside();
      }
    }
    int count = buffer.position() - start;
    return count == 0 && ended && buffer.hasRemaining() ? -1 : count;
  }

  /**
   * Data that a read has delivered is returned first, since an error of the socket would hide it.
   */
  private boolean hasRecord(boolean delivered) throws IOException {
    if (!ended && !isRecordWhole() && !(delivered && carriesData)) {
      if (carriesData && incoming.limit() == recordBytes) {
        incoming = enlarged(incoming);
      }
      incoming.compact();
      try {
        ended = socket.read(incoming) < 0;
      } finally {
        incoming.flip();
      }
    }
    return !ended && isRecordWhole();
  }

  /** A length that is too great counts as whole, for the engine to refuse. */
  private boolean isRecordWhole() {
    if (incoming.remaining() < RECORD_HEADER_BYTES) {
      return false;
    }
    int length = RECORD_HEADER_BYTES + incoming.getChar(incoming.position() + 3);
    return length <= incoming.remaining() || length > recordBytes;
  }

  private void decryptAside() throws IOException {
    requireRoom();
    decrypted.clear();
    try {
      if (!decrypt(decrypted)) {
        throw new SSLException("a TLS record is too long");
      }
    } finally {
      decrypted.flip();
    }
  }

  /** Returns false if the record does not fit. */
  private boolean decrypt(ByteBuffer target) throws IOException {
    requireWhole(readCutShort);
    requireRoom();
    readCutShort = true;
    SSLEngineResult result = engine.unwrap(incoming, target);
    readCutShort = false;
    if (result.getStatus() == Status.BUFFER_UNDERFLOW) {
      throw new SSLException("a TLS record is too long");
    }
    overheadReceived += result.bytesConsumed() - result.bytesProduced();
    ended = result.getStatus() == Status.CLOSED;
    return result.getStatus() != Status.BUFFER_OVERFLOW;
  }

  @Override
  public int write(ByteBuffer buffer) throws IOException {
    int start = buffer.position();
    boolean drained = flush();
    if (handshaking) {
      early.put(buffer);
    } else if (drained && buffer.hasRemaining()) {
      encrypt(buffer);
      drain();
    }
    return buffer.position() - start;
  }

  /** Fills the outgoing buffer, which must be empty. */
  private void encrypt(ByteBuffer source) throws IOException {
    requireWhole(writeCutShort);
    requireRoom();
    if (carriesData && source.remaining() > recordBytes) {
      outgoing = enlarged(outgoing);
    }
    writeCutShort = true;
    long overhead = 0;
    outgoing.clear();
    try {
      do {
        SSLEngineResult result = engine.wrap(source, outgoing);
        if (result.getStatus() != Status.OK) {
          throw new SSLException("the TLS connection is closed");
        }
        overhead += result.bytesProduced() - result.bytesConsumed();
      } while (source.hasRemaining() && outgoing.remaining() >= recordBytes);
      writeCutShort = false;
    } finally {
      outgoing.limit(writeCutShort ? 0 : outgoing.position()).rewind();
    }
    overheadSent = overheadSent() + overhead;
  }

  /** Most connections of a large job carry only short messages, and keep their small buffers. */
  private ByteBuffer enlarged(ByteBuffer buffer) {
    int capacity = RECORDS_PER_CALL * recordBytes;
    if (buffer.capacity() == capacity || !HeapReserve.isPlentiful()) {
      return buffer;
    }
    return ByteBuffer.allocate(capacity).put(buffer).flip();
  }

  @Override
  public boolean flush() throws IOException {
    if (handshaking) {
      shakeHands(false);
    }
    requireWhole(writeCutShort);
    boolean drained = drain();
    if (drained && shutdownDue) {
      shutdownDue = false;
      socket.shutdownOutput();
    }
    return drained;
  }

  private boolean drain() throws IOException {
    if (outgoing.hasRemaining()) {
      socket.write(outgoing);
    }
    return !outgoing.hasRemaining();
  }

  private void shakeHands(boolean mayRead) throws IOException {
    while (handshaking && drain()) {
      HandshakeStatus status = engine.getHandshakeStatus();
      if (status == HandshakeStatus.NEED_TASK) {
        requireWhole(readCutShort);
        readCutShort = true;
        engine.getDelegatedTask().run();
        readCutShort = false;
      } else if (status == HandshakeStatus.NEED_WRAP) {
        encrypt(ByteBuffer.allocate(0));
      } else if (status == HandshakeStatus.NOT_HANDSHAKING) {
        if (early.position() > 0) {
          encrypt(early.slice(0, early.position()));
        }
        handshaking = false;
        drain();
      } else if (mayRead && hasRecord(false)) {
        decryptAside();
      } else {
        return;
      }
    }
  }

  /**
   * A control connection waits out a full heap, which it could not do in the middle of a record.
   */
  private void requireRoom() {
    if (!carriesData) {
      HeapReserve.requireRoom(WORKING_BYTES);
    }
  }

  private static void requireWhole(boolean cutShort) throws IOException {
    if (cutShort) {
      throw new IOException("an earlier error struck in the middle of a TLS record");
    }
  }

  @Override
  public synchronized int available() throws IOException {
    return decrypted.remaining() + incoming.remaining() + socket.available();
  }

  @Override
  public int adviseStripes() {
    return socket.adviseStripes();
  }

  @Override
  public long overheadSent() {
    return overheadSent;
  }

  @Override
  public synchronized long overheadReceived() {
    return overheadReceived;
  }

  @Override
  public void shutdownOutput() throws IOException {
    shutdownDue = true;
    flush();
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

  @Override
  public void probeWhenIdle(Duration liveness) {
    socket.probeWhenIdle(liveness);
  }
}
