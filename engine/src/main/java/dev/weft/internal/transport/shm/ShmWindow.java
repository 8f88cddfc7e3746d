package dev.weft.internal.transport.shm;

import dev.weft.internal.memory.PeerMemory;
import dev.weft.internal.memory.Region;
import dev.weft.internal.os.Pages;
import dev.weft.internal.transport.GroupMemory;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Window;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.function.LongFunction;

/** The arena memory of one peer on this host. */
final class ShmWindow implements Window, LongFunction<MemorySegment> {
  private final ShmTransport transport;
  private final ShmLink link;
  private final PeerMemory memory;
  private final int peer;

  ShmWindow(ShmTransport transport, ShmLink link, PeerMemory memory, int peer) {
    this.transport = transport;
    this.link = link;
    this.memory = memory;
    this.peer = peer;
  }

  @Override
  public long handleOf(MemorySegment buffer) {
    Region region = Region.of(buffer);
    return region == null ? NONE : region.handle();
  }

  @Override
  public long offsetOf(MemorySegment buffer) {
    Region region = Region.of(buffer);
    if (region != null) {
      return buffer.address() - region.address();
    }
    if (!buffer.scope().isAlive()) {
      // It may have had a handle a moment ago, and a wrong offset would be wrong data.
      throw new IllegalStateException("The buffer's arena has been closed");
    }
    return 0;
  }

  @Override
  public MemorySegment view(long handle) {
    link.verify();
    try {
      return memory.view(handle);
    } catch (IOException e) {
      throw unmappable(peer, e);
    }
  }

  static LinkException unmappable(int peer, IOException cause) {
    return new LinkException(
        peer, "cannot map the arena memory of rank " + peer + ": " + cause.getMessage(), cause);
  }

  @Override
  public GroupMemory openGroupMemory() {
    return transport.openGroupMemory();
  }

  @Override
  public MemorySegment apply(long handle) {
    return view(handle);
  }

  @Override
  public void verify() {
    link.verify();
  }

  @Override
  public long pageBytes() {
    return Pages.BYTES;
  }

  @Override
  public void cutOff(MemorySegment buffer) {
    Region region = Region.of(buffer);
    if (region != null) {
      region.cutOff(buffer);
    }
  }
}
