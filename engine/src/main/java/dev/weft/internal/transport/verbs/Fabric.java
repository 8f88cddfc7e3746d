package dev.weft.internal.transport.verbs;

import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;

/**
 * What the transport needs of RDMA, as one rank sees it: libibverbs, or an emulation. A call that
 * the fabric refuses throws {@link FabricException}; a request that fails later gives a {@link
 * WorkCompletion} with a status. Closing never throws.
 */
public interface Fabric {
  /** The unit in which a queue's depth is counted on an unreliable connection. */
  int UNIT_BYTES = 4096;

  /** The most unreliable queue pairs that one device may have. */
  int MOST_UNRELIABLE_QUEUE_PAIRS = 10;

  List<String> deviceNames();

  /**
   * Opens a port: a device's name for its first active one, or {@code name:port}. A device that
   * cannot create the queue pairs of the rank's profile is refused.
   */
  Device open(String name);

  /** How long a message on a sound cable may take. */
  Duration longestFlight();

  /** One port with its protection domain. Safe for use by several threads. */
  interface Device {
    /** Whether it has reliable connections (RC) and remote writes. */
    boolean isReliable();

    boolean isUp();

    Key register(MemorySegment memory, boolean remoteWrite);

    /** Creates an RC or UC queue pair with {@code depth} requests, or units, in each queue. */
    QueuePair createQueuePair(boolean reliable, int depth);

    void close();
  }

  /** Registered memory. */
  interface Key {
    int local();

    int remote();

    void close();
  }

  /**
   * One end of a connection with its own completion queue, for one thread at a time. Every request
   * completes, in the order of its queue. Receives may be posted before {@link #connect}.
   */
  interface QueuePair {
    Endpoint endpoint();

    void connect(Endpoint peer);

    void postReceive(long id, long address, int bytes, int key);

    void postSend(long id, long address, int bytes, int key);

    void postWrite(long id, long address, int bytes, int key, long remoteAddress, int remoteKey);

    /** Takes the oldest completion, if there is one. */
    boolean poll(WorkCompletion into);

    /** Destroys the queue pair; the device then touches no memory on its behalf. */
    void close();
  }
}
