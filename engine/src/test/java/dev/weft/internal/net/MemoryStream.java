package dev.weft.internal.net;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.util.function.IntSupplier;

/** A stream that reads back what was written to it, as many bytes in each call as it is told to. */
public final class MemoryStream implements ByteStream {
  public final byte[] bytes;
  public int written;
  public int calls;

  /** While this is set, the stream says that it holds bytes back, as one that encrypts may. */
  public boolean holdsBack;

  private final IntSupplier step;
  private int read;

  public MemoryStream(int capacity, IntSupplier step) {
    this.bytes = new byte[capacity];
    this.step = step;
  }

  @Override
  public int read(ByteBuffer buffer) {
    calls++;
    if (read == written) {
      return -1;
    }
    int count = Math.min(Math.min(buffer.remaining(), available()), step.getAsInt());
    buffer.put(bytes, read, count);
    read += count;
    return count;
  }

  @Override
  public int write(ByteBuffer buffer) {
    calls++;
    int count = Math.min(buffer.remaining(), step.getAsInt());
    buffer.get(bytes, written, count);
    written += count;
    return count;
  }

  @Override
  public boolean flush() {
    return !holdsBack;
  }

  @Override
  public int available() {
    return written - read;
  }

  @Override
  public void shutdownOutput() {}

  @Override
  public void close() {}

  @Override
  public InetSocketAddress localAddress() {
    throw new UnsupportedOperationException();
  }

  @Override
  public InetSocketAddress remoteAddress() {
    throw new UnsupportedOperationException();
  }

  @Override
  public SelectableChannel selectable() {
    throw new UnsupportedOperationException();
  }
}
