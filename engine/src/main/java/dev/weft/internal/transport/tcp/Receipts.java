package dev.weft.internal.transport.tcp;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.Topic;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The control messages by which a sender learns how many bytes of a link have reached its peer's
 * host, which a socket does not tell. The control plane's thread answers, whatever the peer's own
 * threads are doing.
 */
final class Receipts implements ControlChannel.Service {
  private static final Topic TOPIC = new Topic("tcp-receipts", 0);
  private static final byte QUESTION = 0;
  private static final byte READING = 1;
  private static final byte STOPPED = 2;

  /** The link was closed with nothing unread, and its count is no longer kept. */
  private static final byte FORGOTTEN = 3;

  private final ControlChannel control;

  /** By peer and lane. */
  private final Map<List<Long>, TcpDelivery> deliveries = new ConcurrentHashMap<>();

  private Receipts(ControlChannel control) {
    this.control = control;
  }

  static Receipts start(ControlChannel control) {
    Receipts receipts = new Receipts(control);
    control.serve(TOPIC, receipts);
    return receipts;
  }

  void add(TcpDelivery delivery) {
    deliveries.put(key(delivery.peer, delivery.lane), delivery);
  }

  void remove(TcpDelivery delivery) {
    deliveries.remove(key(delivery.peer, delivery.lane));
  }

  boolean isLost(int peer) {
    return control.peerState(peer).isLost();
  }

  void ask(TcpDelivery delivery) {
    post(delivery.peer, QUESTION, delivery.lane, 0);
  }

  void send(TcpDelivery delivery) {
    byte kind = delivery.isReceiving() ? READING : STOPPED;
    post(delivery.peer, kind, delivery.lane, delivery.received());
  }

  @Override
  public void received(int peer, byte[] message) {
    ByteBuffer in = ByteBuffer.wrap(message);
    byte kind = in.get();
    long lane = in.getLong();
    TcpDelivery delivery = deliveries.get(key(peer, lane));
    if (delivery == null) {
      if (kind == QUESTION) {
        post(peer, FORGOTTEN, lane, 0);
      }
    } else if (kind == QUESTION) {
      send(delivery);
    } else if (kind == FORGOTTEN) {
      delivery.onForgotten();
    } else {
      delivery.onReceipt(in.getLong(), kind == STOPPED);
    }
  }

  private void post(int peer, byte kind, long lane, long bytes) {
    ByteBuffer out = ByteBuffer.allocate(1 + 2 * Long.BYTES);
    control.post(peer, TOPIC, out.put(kind).putLong(lane).putLong(bytes).array());
  }

  private static List<Long> key(int peer, long lane) {
    return List.of((long) peer, lane);
  }
}
