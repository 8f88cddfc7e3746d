package dev.weft.internal.transport;

/** One rank's end of a way to move bytes. Ranks are world ranks. Safe for several threads. */
public interface Transport extends AutoCloseable {
  /** {@code shm}, {@code tcp} or {@code verbs}. */
  String name();

  /** Whether two different ranks can be linked. Symmetric, and the same answer on every rank. */
  boolean connects(int rank, int other);

  /** Whether groups should talk to ring neighbours only, although more pairs may be connected. */
  default boolean prefersRing() {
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
