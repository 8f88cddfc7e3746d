package dev.weft.internal.transport.emulated;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.transport.verbs.Fabric;
import dev.weft.internal.transport.verbs.FabricException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * RDMA devices and cables inside one JVM. It is stricter than hardware: it refuses, or records as a
 * violation, whatever either profile forbids. Its lock guards all of its devices and queue pairs.
 */
public final class EmulatedNetwork {
  private final boolean reliable;
  private final List<EmulatedAdapter> adapters = new ArrayList<>();
  private final Map<Integer, EmulatedQueuePair> queuePairs = new HashMap<>();
  private final List<String> violations = new ArrayList<>();
  private final FaultPlan faults = new FaultPlan();
  private int lastNumber;
  private int openObjects;
  private long memoryLimit = Long.MAX_VALUE;

  /** Creates a network without devices; they will have RC and writes if {@code reliable}. */
  public EmulatedNetwork(boolean reliable) {
    this.reliable = reliable;
  }

  /** Names the devices of a full mesh, or of a ring, with a device at each end of each cable. */
  public static DeviceMatrix matrix(int ranks, int cables, boolean ring) {
    List<List<List<String>>> rows = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      List<List<String>> row = new ArrayList<>();
      for (int peer = 0; peer < ranks; peer++) {
        int apart = Math.abs(rank - peer);
        boolean cabled = apart > 0 && (!ring || apart == 1 || apart == ranks - 1);
        List<String> cell = new ArrayList<>();
        for (int cable = 0; cabled && cable < cables; cable++) {
          cell.add("emu" + peer + (char) ('a' + cable));
        }
        row.add(cell);
      }
      rows.add(row);
    }
    return DeviceMatrix.of("the emulated device matrix", rows);
  }

  /** Adds the devices of a matrix and joins them as it says. */
  public synchronized EmulatedNetwork wire(DeviceMatrix matrix) {
    for (int rank = 0; rank < matrix.size(); rank++) {
      for (int peer = 0; peer < rank; peer++) {
        for (int cable = 0; cable < matrix.devices(rank, peer).size(); cable++) {
          Object wire = new Object();
          adapters.add(new EmulatedAdapter(rank, matrix.devices(rank, peer).get(cable), wire));
          adapters.add(new EmulatedAdapter(peer, matrix.devices(peer, rank).get(cable), wire));
        }
      }
    }
    return this;
  }

  /** Adds a switch, and on each rank a device of this name that leads to it. */
  public synchronized EmulatedNetwork addSwitch(int ranks, String device) {
    Object wire = new Object();
    for (int rank = 0; rank < ranks; rank++) {
      adapters.add(new EmulatedAdapter(rank, device, wire));
    }
    return this;
  }

  /** Takes the ports at both ends of every cable between two ranks down, or up again. */
  public synchronized void setPlugged(int rank, int peer, boolean plugged) {
    for (EmulatedAdapter one : adapters) {
      for (EmulatedAdapter other : adapters) {
        if (one.rank == rank && other.rank == peer && one.wire.equals(other.wire)) {
          one.up = plugged;
          other.up = plugged;
        }
      }
    }
  }

  /** Sets each rank's memlock limit. */
  public synchronized void limitMemory(long bytes) {
    memoryLimit = bytes;
  }

  public FaultPlan faults() {
    return faults;
  }

  /** The rules that were broken so far. */
  public synchronized List<String> violations() {
    return List.copyOf(violations);
  }

  /** How many devices, registrations and queue pairs are open. */
  public synchronized int openObjects() {
    return openObjects;
  }

  /** The bytes that each of a rank's devices has sent. */
  public synchronized List<Long> bytesSent(int rank) {
    return adaptersOf(rank).stream().map(adapter -> adapter.bytesSent).toList();
  }

  /** The bytes that a rank has registered, counted once for each device. */
  public synchronized long registeredBytes(int rank) {
    return adaptersOf(rank).stream().mapToLong(adapter -> adapter.registeredBytes).sum();
  }

  /** The network as one rank sees it. */
  public Fabric fabricOf(int rank) {
    return new Fabric() {
      @Override
      public List<String> deviceNames() {
        return adaptersOf(rank).stream().map(adapter -> adapter.name).toList();
      }

      @Override
      public Device open(String name) {
        return openDevice(rank, name);
      }

      @Override
      public Duration longestFlight() {
        return Duration.ZERO;
      }
    };
  }

  boolean isReliable() {
    return reliable;
  }

  long memoryLimit() {
    return memoryLimit;
  }

  /** Counts a new object, and returns a number that no other has had. */
  int opened() {
    openObjects++;
    return ++lastNumber;
  }

  void closed() {
    openObjects--;
  }

  void publish(int number, EmulatedQueuePair queuePair) {
    queuePairs.put(number, queuePair);
  }

  void withdraw(int number) {
    queuePairs.remove(number);
  }

  @Nullable EmulatedQueuePair find(int number) {
    return queuePairs.get(number);
  }

  void noteViolation(String rule) {
    violations.add(rule);
  }

  FabricException refuse(String rule) {
    noteViolation(rule);
    return new FabricException(rule);
  }

  private synchronized Fabric.Device openDevice(int rank, String name) {
    for (EmulatedAdapter adapter : adaptersOf(rank)) {
      if (adapter.name.equals(name) || name.equals(adapter.name + ":1")) {
        if (!adapter.up) {
          throw new FabricException("the port of " + name + " is down; check its cable");
        }
        return new EmulatedDevice(this, adapter);
      }
    }
    throw new FabricException("there is no device or port " + name);
  }

  private synchronized List<EmulatedAdapter> adaptersOf(int rank) {
    return adapters.stream().filter(adapter -> adapter.rank == rank).toList();
  }
}
