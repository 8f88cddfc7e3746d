package dev.weft.internal.probe;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;

/**
 * How the link between two ranks did.
 *
 * @param rank the lower rank
 * @param peer the higher rank
 * @param transport what carries the link
 * @param latencyNanos half a round trip of 8 bytes
 * @param bytesPerSecond the bandwidth of the slower direction
 * @param problem why the link is dead, or empty
 * @param slow whether it is far behind comparable links
 */
public record LinkReading(
    int rank,
    int peer,
    String transport,
    long latencyNanos,
    long bytesPerSecond,
    String problem,
    boolean slow) {

  public boolean isDead() {
    return !problem.isEmpty();
  }

  /** {@code ok}, {@code slow} or {@code dead}. */
  public String status() {
    if (isDead()) {
      return "dead";
    }
    return slow ? "slow" : "ok";
  }

  /** Joins the readings that the two ends took. */
  LinkReading worse(LinkReading other) {
    if (isDead() || other.isDead()) {
      return isDead() ? this : other;
    }
    return with(
        Math.max(latencyNanos, other.latencyNanos), Math.min(bytesPerSecond, other.bytesPerSecond));
  }

  /** Joins this reading with a second try, in which the link may have died. */
  LinkReading better(LinkReading again) {
    return again.isDead()
        ? again
        : with(
            Math.min(latencyNanos, again.latencyNanos),
            Math.max(bytesPerSecond, again.bytesPerSecond));
  }

  LinkReading markedSlow() {
    return new LinkReading(rank, peer, transport, latencyNanos, bytesPerSecond, problem, true);
  }

  void encode(MessageEncoder out) {
    out.putInt(rank).putInt(peer).putText(transport);
    out.putLong(latencyNanos).putLong(bytesPerSecond).putText(problem);
  }

  static LinkReading decode(MessageDecoder in) {
    return new LinkReading(
        in.getInt(), in.getInt(), in.getText(), in.getLong(), in.getLong(), in.getText(), false);
  }

  private LinkReading with(long latency, long bandwidth) {
    return new LinkReading(rank, peer, transport, latency, bandwidth, problem, slow);
  }
}
