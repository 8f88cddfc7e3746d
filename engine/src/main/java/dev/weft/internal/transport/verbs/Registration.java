package dev.weft.internal.transport.verbs;

import dev.weft.internal.memory.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One chunk of memory, registered with some of this rank's ports. */
public final class Registration implements Region.Attachment {
  private final MemorySegment memory;
  private final @Nullable Arena owner;
  private final List<Fabric.Key> keys = new ArrayList<>();
  private final int[] localKeys;
  private final int[] remoteKeys;
  private boolean released;

  private Registration(
      MemorySegment memory, @Nullable Arena owner, List<Port> ports, boolean remoteWrite) {
    this.memory = memory;
    this.owner = owner;
    int portCount = 0;
    for (Port port : ports) {
      portCount = Math.max(portCount, port.index() + 1);
    }
    localKeys = new int[portCount];
    remoteKeys = new int[portCount];
    boolean[] done = new boolean[portCount];
    try {
      for (Port port : ports) {
        if (!done[port.index()]) {
          done[port.index()] = true;
          Fabric.Key key = port.device().register(memory, remoteWrite);
          keys.add(key);
          localKeys[port.index()] = key.local();
          remoteKeys[port.index()] = key.remote();
        }
      }
    } catch (RuntimeException | Error e) {
      release();
      throw e;
    }
  }

  /** Registers memory that belongs to someone else. */
  static Registration of(MemorySegment memory, List<Port> ports, boolean remoteWrite) {
    return new Registration(memory, null, ports, remoteWrite);
  }

  /** Registers new memory, which {@link #release} frees. */
  public static Registration allocate(long bytes, List<Port> ports, boolean remoteWrite) {
    Arena arena = Arena.ofShared();
    return new Registration(arena.allocate(bytes, Fabric.UNIT_BYTES), arena, ports, remoteWrite);
  }

  public MemorySegment memory() {
    return memory;
  }

  public long address(long offset) {
    return memory.address() + offset;
  }

  public int localKey(Port port) {
    return localKeys[port.index()];
  }

  int remoteKey(Port port) {
    return remoteKeys[port.index()];
  }

  @Override
  public synchronized void release() {
    if (!released) {
      released = true;
      for (Fabric.Key key : keys) {
        key.close();
      }
      if (owner != null) {
        owner.close();
      }
    }
  }
}
