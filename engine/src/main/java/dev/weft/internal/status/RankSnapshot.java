package dev.weft.internal.status;

import dev.weft.Metrics;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;

/**
 * One rank at one moment.
 *
 * @param epoch that of the membership which it knows
 * @param pid its process
 * @param totals its counters
 * @param quietNanos the time since its latest call was made or, if that has ended, since its end
 * @param location where the thread that made that call is in the user's code; empty if the call is
 *     recent
 * @param activity what its groups are doing
 */
public record RankSnapshot(
    long epoch, long pid, Totals totals, long quietNanos, String location, Activity activity) {
  /**
   * What a rank has done since it joined.
   *
   * @param nanoTime when they were read, by the rank's own clock
   * @param calls how many calls have completed
   * @param bytes their size
   * @param waitingNanos how long calls have waited for peers
   */
  public record Totals(long nanoTime, long calls, long bytes, long waitingNanos) {
    static Totals of(Metrics metrics) {
      long calls = 0;
      long bytes = 0;
      long waiting = 0;
      for (Metrics.Calls operation : metrics.operations().values()) {
        calls += operation.completed();
        bytes += operation.bytes();
        waiting += operation.waiting().toNanos();
      }
      return new Totals(System.nanoTime(), calls, bytes, waiting);
    }
  }

  byte[] encode() {
    MessageEncoder out = new MessageEncoder().putLong(epoch).putLong(pid);
    out.putLong(totals.nanoTime).putLong(totals.calls).putLong(totals.bytes);
    out.putLong(totals.waitingNanos).putLong(quietNanos).putText(location);
    return activity.encode(out).toBytes();
  }

  static RankSnapshot decode(MessageDecoder in) {
    return new RankSnapshot(
        in.getLong(),
        in.getLong(),
        new Totals(in.getLong(), in.getLong(), in.getLong(), in.getLong()),
        in.getLong(),
        in.getText(),
        Activity.decode(in));
  }
}
