package dev.weft.internal.transport.shm;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.Mapping;
import dev.weft.internal.memory.PeerMemory;
import dev.weft.internal.memory.ProcessId;
import dev.weft.internal.memory.Region;
import dev.weft.internal.memory.SharedFile;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Window;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A link of two {@link ShmRingBuffer}s. Each end owns the ring that it reads, so what has been sent
 * stays readable after the sender has gone.
 *
 * <p>Each end posts its ring's handle on the control channel, and maps the other's when it first
 * sends. An end that closes before then has no ring in which to say so, and posts its final state
 * there too.
 */
final class ShmLink implements Link {
  /** Below this, copying is cheaper than making the sender wait for the reader. */
  static final long SMALLEST_REFERENCE = 16 << 10;

  private final ControlChannel control;
  private final int peer;
  private final ProcessId process;
  private final Topic topic;
  private final SharedFile inboundFile;
  private final ShmRingBuffer inbound;
  private final PeerMemory memory;
  private final ShmWindow window;

  /** Both are null once the link has ended, which keeps callers away from the unmapped rings. */
  private @Nullable RingReader reader;

  private @Nullable RingWriter writer;
  private @Nullable Mapping outbound;
  private boolean writerSeen;

  // Guarded by this.
  private long outboundHandle;
  private boolean peerEndedUnconnected;

  ShmLink(ShmTransport transport, ControlChannel control, Lane lane, int peer, ProcessId process) {
    this.control = control;
    this.peer = peer;
    this.process = process;
    this.topic = new Topic("shm", lane.id());
    long areaBytes = ShmRingBuffer.areaBytesFor(lane.members());
    SharedFile file = SharedFile.create(ShmRingBuffer.PAYLOAD + areaBytes);
    if (file == null) {
      throw new LinkException(peer, "this process may no longer create shared memory");
    }
    this.inboundFile = file;
    PeerMemory acquired = null;
    try {
      this.inbound = new ShmRingBuffer(file.mapping().address(), areaBytes);
      acquired = PeerMemory.acquire(process);
      this.memory = acquired;
      this.window = new ShmWindow(transport, this, memory, peer);
      this.reader = new RingReader(inbound, peer, window);
      control.post(peer, topic, ByteBuffer.allocate(Long.BYTES).putLong(file.handle()).array());
    } catch (RuntimeException | Error e) {
      HeapReserve.makeRoom();
      file.close();
      if (acquired != null) {
        acquired.release();
      }
      throw e;
    }
  }

  static LinkException ended(int peer, long state) {
    String how = state == ShmRingBuffer.CLOSED ? " closed" : " gave up and broke";
    return new LinkException(peer, "rank " + peer + how + " its shared-memory link");
  }

  @Override
  public long send(
      long stamp, long extent, MemorySegment source, long offset, long bytes, boolean zeroCopy) {
    RingWriter out = writer;
    if (out == null) {
      out = connect();
      if (out == null) {
        return NOT_BEGUN;
      }
    }
    if (zeroCopy && bytes >= SMALLEST_REFERENCE && out.isBetweenMessages()) {
      Region region = Region.of(source);
      long handle = region == null ? Window.NONE : region.handle();
      if (region != null && handle != Window.NONE) {
        Objects.checkFromIndexSize(offset, bytes, source.byteSize());
        return out.sendReference(
            stamp, extent, handle, source.address() - region.address() + offset, bytes);
      }
    }
    return out.send(stamp, extent, source, offset, bytes);
  }

  @Override
  public boolean drained() {
    RingWriter out = writer;
    if (out == null) {
      reader();
      return true;
    }
    return out.drained();
  }

  @Override
  public boolean arrived() {
    RingReader in = reader();
    if (!writerSeen) {
      lookForWriter();
    }
    return in.arrived();
  }

  @Override
  public long stamp() {
    return reader().stamp();
  }

  @Override
  public long extent() {
    return reader().extent();
  }

  @Override
  public long length() {
    return reader().length();
  }

  @Override
  public long receive(MemorySegment target, long offset, long bytes) {
    return reader().receive(target, offset, bytes);
  }

  @Override
  public long peek() {
    return reader().peek();
  }

  @Override
  public MemorySegment peeked() {
    return reader().peeked();
  }

  @Override
  public long peekedOffset() {
    return reader().peekedOffset();
  }

  @Override
  public void consume(long bytes) {
    reader().consume(bytes);
  }

  @Override
  public void finish() {
    reader().finish();
  }

  @Override
  public Window window() {
    return window;
  }

  @Override
  public void sever() {
    end(true);
  }

  @Override
  public void close() {
    end(false);
  }

  void verify() {
    reader().verify();
  }

  private RingReader reader() {
    RingReader in = reader;
    if (in == null) {
      throw new LinkException(peer, "the shared-memory link to rank " + peer + " is closed");
    }
    return in;
  }

  private synchronized @Nullable RingWriter connect() {
    reader();
    readNotices();
    if (outboundHandle == 0) {
      return null;
    }
    HeapReserve.requireRoom();
    Mapping mapping;
    try {
      mapping = Mapping.of(process, outboundHandle);
    } catch (IOException e) {
      throw new LinkException(
          peer, "cannot map the shared-memory link of rank " + peer + ": " + e.getMessage(), e);
    }
    if (mapping.byteSize() != inboundFile.mapping().byteSize()) {
      mapping.unmap();
      throw new LinkException(peer, "rank " + peer + " opened a link for a group of another size");
    }
    outbound = mapping;
    writer = new RingWriter(new ShmRingBuffer(mapping.address(), inbound.areaBytes), peer);
    return writer;
  }

  private synchronized void lookForWriter() {
    if (inbound.loadAcquire(ShmRingBuffer.WRITER_STATE) == ShmRingBuffer.NEW) {
      readNotices();
    } else {
      writerSeen = true;
      inboundFile.withdraw();
    }
  }

  private void readNotices() {
    for (byte[] notice; (notice = control.take(peer, topic)) != null; ) {
      if (notice.length == Long.BYTES) {
        outboundHandle = ByteBuffer.wrap(notice).getLong();
      } else {
        peerEndedUnconnected = true;
        boolean closed = notice.length == 1 && notice[0] == ShmRingBuffer.CLOSED;
        inbound.storeRelease(
            ShmRingBuffer.WRITER_STATE, closed ? ShmRingBuffer.CLOSED : ShmRingBuffer.SEVERED);
      }
    }
  }

  private synchronized void end(boolean sever) {
    RingReader in = reader;
    if (in == null) {
      return;
    }

    RingWriter out = writer;
    reader = null;
    writer = null;
    boolean allNoticesRead =
        outboundHandle != 0
            && (peerEndedUnconnected
                || inbound.loadAcquire(ShmRingBuffer.WRITER_STATE) != ShmRingBuffer.NEW);
    if (out != null) {
      out.end(sever);
    }
    if (outbound != null) {
      outbound.unmap();
    }
    in.end(sever);
    inboundFile.close();
    memory.release();
    if (out == null) {
      control.post(
          peer, topic, new byte[] {(byte) (sever ? ShmRingBuffer.SEVERED : ShmRingBuffer.CLOSED)});
    }
    if (!allNoticesRead) {
      control.forget(peer, topic);
    }
  }
}
