package dev.weft.internal.transport.emulated;

import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An open adapter, with its registered memory. */
final class EmulatedDevice implements Fabric.Device {
  /** About what Thunderbolt devices were measured to have. */
  private static final int MOST_UNRELIABLE_REGIONS = 100;

  private static final int MOST_UNRELIABLE_DEPTH = 4095;

  private final class Region implements Fabric.Key {
    final int key = network.opened();
    final MemorySegment memory;
    final boolean remoteWrite;

    Region(MemorySegment memory, boolean remoteWrite) {
      this.memory = memory;
      this.remoteWrite = remoteWrite;
    }

    @Override
    public int local() {
      return key;
    }

    /** Different from the local key, so that a mix-up shows. */
    @Override
    public int remote() {
      return ~key;
    }

    @Override
    public void close() {
      synchronized (network) {
        regions.remove(key);
        adapter.registeredBytes -= memory.byteSize();
        network.closed();
      }
    }
  }

  final EmulatedAdapter adapter;
  private final EmulatedNetwork network;
  private final Map<Integer, Region> regions = new HashMap<>();

  EmulatedDevice(EmulatedNetwork network, EmulatedAdapter adapter) {
    this.network = network;
    this.adapter = adapter;
    network.opened();
  }

  @Override
  public boolean isReliable() {
    return network.isReliable();
  }

  @Override
  public boolean isUp() {
    synchronized (network) {
      return adapter.up;
    }
  }

  @Override
  public Fabric.Key register(MemorySegment memory, boolean remoteWrite) {
    synchronized (network) {
      if (remoteWrite && !isReliable()) {
        throw network.refuse(adapter.name + " has no remote access to memory");
      }
      if (!isReliable() && regions.size() == MOST_UNRELIABLE_REGIONS) {
        throw new FabricException(adapter.name + " has no memory region left");
      }
      if (memory.byteSize() > network.memoryLimit() - network.registeredBytes(adapter.rank)) {
        throw FabricException.memoryLock(
            adapter.name, memory.byteSize(), network.memoryLimit() + " bytes");
      }
      Region region = new Region(memory, remoteWrite);
      regions.put(region.key, region);
      adapter.registeredBytes += memory.byteSize();
      return region;
    }
  }

  @Override
  public Fabric.QueuePair createQueuePair(boolean reliable, int depth) {
    synchronized (network) {
      if (reliable && !isReliable()) {
        throw network.refuse(adapter.name + " has no RC queue pairs");
      }
      if (!reliable && adapter.queuePairs >= Fabric.MOST_UNRELIABLE_QUEUE_PAIRS) {
        throw network.refuse(adapter.name + " has no queue pair left");
      }
      if (!reliable && depth > MOST_UNRELIABLE_DEPTH) {
        throw network.refuse(adapter.name + " has no queues of depth " + depth);
      }
      return new EmulatedQueuePair(network, this, reliable, depth);
    }
  }

  @Override
  public void close() {
    synchronized (network) {
      if (!regions.isEmpty()) {
        network.noteViolation(adapter.name + " was closed with memory still registered");
      }
      network.closed();
    }
  }

  /** The bytes at an address, or null if the key does not cover them. */
  @Nullable MemorySegment resolve(long address, int bytes, int key, boolean remote) {
    Region region = regions.get(remote ? ~key : key);
    if (region == null || (remote && !region.remoteWrite)) {
      return null;
    }
    long offset = address - region.memory.address();
    boolean inside = offset >= 0 && offset + bytes <= region.memory.byteSize();
    return inside ? region.memory.asSlice(offset, bytes) : null;
  }
}
