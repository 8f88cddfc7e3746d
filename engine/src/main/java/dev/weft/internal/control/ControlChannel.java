package dev.weft.internal.control;

import dev.weft.internal.config.Settings;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.Topic;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What a transport needs of the control plane to set up its links. Ranks are world ranks. It is
 * safe for several threads, and keeps working between any two members when others are lost.
 */
public interface ControlChannel {
  /** Takes a topic's messages on the control plane's thread, which it must never block. */
  interface Service {
    /** If it runs out of memory, it may be called again with the same message. */
    void received(int peer, byte[] message);
  }

  int rank();

  int size();

  /**
   * After the job has grown, the rank that its launcher gave each member, which is its row in a
   * device matrix. Before that the list is empty, and the world ranks serve.
   */
  default List<Integer> slots() {
    return List.of();
  }

  Settings settings();

  /** The same number on every rank, and another one in every job and every epoch. */
  long jobId();

  /** The name of a rank's host, for messages. Equal names do not prove shared memory. */
  String hostName(int rank);

  /** How long a peer may be silent. */
  Duration liveness();

  /** What is known of a peer. One that this rank has never talked to counts as present. */
  PeerState peerState(int peer);

  /**
   * Publishes this member's description for a service, such as {@code "shm"}: whatever a peer must
   * know to set that service up with this member. Each is published once. Never blocks.
   */
  void publish(String service, byte[] description);

  /**
   * The description that a member, which may be this one, has published for a service. One that is
   * not yet known here is fetched from that member alone, which blocks until it has been published.
   *
   * @throws dev.weft.WeftException if the member is lost, or the join timeout passes
   */
  byte[] description(int rank, String service);

  /**
   * Makes all that has been published so far known to every member, so that {@link #description}
   * neither blocks nor opens a connection to each peer. It is only a short cut for the members that
   * start a job together, and all of them must call it.
   */
  void shareDescriptions();

  /** Blocks until every rank has given its bytes, which may differ in length. For start-up only. */
  List<byte[]> allGather(byte[] mine);

  /** Sends a short message without blocking. Messages to one peer arrive in order. */
  void post(int peer, Topic topic, byte[] message);

  /** The oldest message that the peer has posted on the topic, or null. Never blocks. */
  byte @Nullable [] take(int peer, Topic topic);

  /** Hands all later messages on the topic to a service, in place of {@link #take}. */
  void serve(Topic topic, Service service);

  /**
   * An authenticated, non-blocking connection, which completes once both ranks have asked for it.
   * It then belongs to the caller. Cancelling the future closes a connection that comes later.
   */
  CompletableFuture<DataConnection> connect(int peer, Topic topic);

  /** Drops the messages and connections on the topic that nobody has taken, now and later. */
  void forget(int peer, Topic topic);
}
