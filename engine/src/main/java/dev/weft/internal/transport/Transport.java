package dev.weft.internal.transport;

/**
 * One rank's end of a way to move bytes, such as shared memory or TCP. It comes from a {@link
 * TransportFactory}. Ranks are world ranks. It is safe for several threads.
 */
public interface Transport extends AutoCloseable {
  /** {@code shm}, {@code tcp} or {@code verbs}. */
  String name();

  /**
   * Tells this transport of another member, once. The transport reads the description that the
   * member has published, and makes no connection before {@link #open}. A transport that needs to
   * know nothing about its peers ignores the call.
   */
  default void addPeer(int peer) {}

  /**
   * Whether two different ranks can be linked. The answer is symmetric, and the same on every rank
   * that has been told of both.
   */
  boolean connects(int rank, int other);

  /** Whether the ranks that it connects can map each other's memory, and so count as one host. */
  default boolean sharesMemory() {
    return false;
  }

  /** Whether groups should talk to ring neighbours only, although more pairs may be connected. */
  default boolean prefersRing() {
    return false;
  }

  /** Whether this rank's own hardware shows that no link to the peer can work now. */
  default boolean isCutFrom(int peer) {
    return false;
  }

  /**
   * Opens this rank's end of a link without blocking. The link moves nothing until the peer has
   * opened its end. Each lane and peer is opened at most once.
   */
  Link open(Lane lane, int peer);

  /** Frees what is left, in bounded time, after the links are closed and have delivered. */
  @Override
  void close();
}
