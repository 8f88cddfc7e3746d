package dev.weft.internal.metrics;

import dev.weft.Metrics;
import java.time.Duration;

/** Counts the traffic with one peer. One thread at a time writes. */
public final class PeerCounters {
  final int peer;

  private long sentMessages;
  private long sentBytes;
  private long receivedMessages;
  private long receivedBytes;
  private long waitedNanos;

  PeerCounters(int peer) {
    this.peer = peer;
  }

  public void sent(long bytes) {
    sentMessages++;
    sentBytes += bytes;
  }

  public void received(long bytes) {
    receivedMessages++;
    receivedBytes += bytes;
  }

  public long receivedMessages() {
    return receivedMessages;
  }

  /** Counts bytes that moved through shared memory, in no message. */
  public void shared(long sent, long received) {
    sentBytes += sent;
    receivedBytes += received;
  }

  public void waited(long nanos) {
    waitedNanos += nanos;
  }

  void add(PeerCounters other) {
    sentMessages += other.sentMessages;
    sentBytes += other.sentBytes;
    receivedMessages += other.receivedMessages;
    receivedBytes += other.receivedBytes;
    waitedNanos += other.waitedNanos;
  }

  Metrics.Traffic snapshot(String transport) {
    return new Metrics.Traffic(
        transport,
        sentMessages,
        sentBytes,
        receivedMessages,
        receivedBytes,
        Duration.ofNanos(waitedNanos));
  }
}
