package dev.weft.internal.transport.verbs;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** One queue pair on each cable to a peer. */
final class QueuePairSet {
  private final List<Fabric.QueuePair> queuePairs = new ArrayList<>();

  QueuePairSet(List<Port> ports, boolean reliable, int depth) {
    try {
      for (Port port : ports) {
        queuePairs.add(port.device().createQueuePair(reliable, depth));
      }
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  Fabric.QueuePair get(int cable) {
    return queuePairs.get(cable);
  }

  byte[] endpoints() {
    ByteBuffer out = ByteBuffer.allocate(queuePairs.size() * Endpoint.BYTES);
    for (Fabric.QueuePair queuePair : queuePairs) {
      queuePair.endpoint().write(out);
    }
    return out.array();
  }

  /** Connects to the peer's {@link #endpoints}. */
  void connect(ByteBuffer endpoints) {
    for (Fabric.QueuePair queuePair : queuePairs) {
      queuePair.connect(Endpoint.read(endpoints));
    }
  }

  void close() {
    // It allocates nothing, so that a full heap cannot keep the device at work.
    while (!queuePairs.isEmpty()) {
      queuePairs.removeLast().close();
    }
  }
}
