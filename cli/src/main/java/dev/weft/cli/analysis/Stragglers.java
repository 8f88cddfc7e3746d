package dev.weft.cli.analysis;

import dev.weft.cli.analysis.MessageCheck.Pair;
import dev.weft.cli.dump.Operations;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the ranks that habitually keep the rest of a group waiting. */
public final class Stragglers {
  private static final long LEAST_DELAY_NANOS = 1_000_000;
  private static final int LEAST_CALLS = 5;
  private static final double LEAST_SHARE = 2.0 / 3;
  private static final Comparator<RecordedCall> BY_RECORD_ID =
      Comparator.comparingLong(RecordedCall::recordId);

  /** A rank that was late for {@code lateCalls} of the {@code calls} compared in a group. */
  public record Straggler(int rank, String group, int lateCalls, int calls, long costNanos) {}

  private static final class Delays {
    int count;
    long total;
    long worst;

    void add(long delay) {
      count++;
      total += delay;
      worst = Math.max(worst, delay);
    }

    /** One long pause, such as start-up, makes no habit. */
    long habitual() {
      return total - worst;
    }
  }

  private final Map<Integer, Delays> byRank = new TreeMap<>();
  private final Delays overall = new Delays();
  private int calls;

  private Stragglers() {}

  /** The stragglers in a group's collectives, or else in its messages. */
  static List<Straggler> find(GroupCalls group, List<Pair> messages) {
    if (hasUnknownHostsWithWrongClocks(group)) {
      return List.of();
    }
    boolean clocksDiffer =
        group.logs.values().stream().map(log -> host(log.dump.origin())).distinct().count() > 1;
    Stragglers inRounds = new Stragglers();
    for (Round round : group.rounds.values()) {
      if (round.size() > 1 && round.size() == group.logs.size() && !round.hasUnfinished()) {
        inRounds.tally(round, clocksDiffer);
      }
    }
    List<Straggler> found = inRounds.habitual(group.name);
    if (!found.isEmpty()) {
      return found;
    }
    Stragglers inMessages = new Stragglers();
    messages.forEach(inMessages::tally);
    return inMessages.habitual(group.name);
  }

  /**
   * PyTorch names no hosts, so a clock that is ahead looks like a delay. It shows if a member seems
   * to make a call only after another has finished it, or has made all of its own.
   */
  private static boolean hasUnknownHostsWithWrongClocks(GroupCalls group) {
    if (group.logs.values().stream().anyMatch(log -> log.dump.origin() != null)) {
      return false;
    }
    long firstToStop =
        group.logs.values().stream()
            .mapToLong(RankLog::lastMadeAt)
            .filter(time -> time > 0)
            .min()
            .orElse(0);
    int roundsAfterStop = 0;
    for (Round round : group.rounds.values()) {
      long lastMade = 0;
      long firstEnded = Long.MAX_VALUE;
      for (int i = 0; i < round.size(); i++) {
        RecordedCall call = round.call(i);
        lastMade = Math.max(lastMade, call.createdAt());
        firstEnded = Math.min(firstEnded, call.endedAt() == 0 ? Long.MAX_VALUE : call.endedAt());
      }
      if (lastMade - firstEnded >= LEAST_DELAY_NANOS
          && Operations.needsEveryMember(round.call(0).signature())) {
        return true;
      }
      roundsAfterStop += lastMade > firstToStop ? 1 : 0;
    }
    return roundsAfterStop == group.rounds.size();
  }

  private List<Straggler> habitual(String group) {
    List<Straggler> found = new ArrayList<>();
    byRank.forEach(
        (rank, own) -> {
          if (own.count >= LEAST_CALLS && own.habitual() >= LEAST_SHARE * overall.habitual()) {
            found.add(new Straggler(rank, group, own.count, calls, own.total));
          }
        });
    return found;
  }

  private static String host(@Nullable DumpOrigin origin) {
    return origin == null ? "" : origin.host();
  }

  /** Across hosts, the common end of a call stands in for a common clock. */
  private void tally(Round round, boolean clocksDiffer) {
    long[] arrivals = new long[round.size()];
    long first = Long.MAX_VALUE;
    long last = Long.MIN_VALUE;
    for (int i = 0; i < arrivals.length; i++) {
      RecordedCall call = round.call(i);
      // A call with a root does not end on all ranks at once.
      boolean endsAlike = call.state() == CallState.COMPLETED && call.signature().root() < 0;
      if (clocksDiffer ? !endsAlike : call.createdAt() == 0) {
        return;
      }
      arrivals[i] = call.createdAt() - (clocksDiffer ? call.endedAt() : 0);
      first = Math.min(first, arrivals[i]);
      last = Math.max(last, arrivals[i]);
    }
    calls++;
    if (last - first < LEAST_DELAY_NANOS) {
      return;
    }
    long[] sorted = arrivals.clone();
    Arrays.sort(sorted);
    long median = sorted[(sorted.length - 1) / 2];
    long delay = last - median;
    if (delay >= LEAST_DELAY_NANOS) {
      overall.add(delay);
      for (int i = 0; i < arrivals.length; i++) {
        if (arrivals[i] - median >= Math.max(LEAST_DELAY_NANOS, delay / 2)) {
          blame(round.rank(i), arrivals[i] - median);
        }
      }
    }
  }

  /**
   * A rank delays a message by as long as its peer waited, but by no more than it spent outside
   * calls just before. So a stage of a pipeline that only passes a delay on is not late.
   */
  private void tally(Pair pair) {
    RankCall send = pair.send();
    RankCall receive = pair.receive();
    if (send.dump().origin() == null
        || send.state() != CallState.COMPLETED
        || receive.state() != CallState.COMPLETED) {
      return;
    }
    calls++;
    long bySender = Math.min(lasted(receive), busyBefore(send));
    long byReceiver = Math.min(lasted(send), busyBefore(receive));
    long delay = Math.max(bySender, byReceiver);
    if (delay >= LEAST_DELAY_NANOS) {
      overall.add(delay);
      blame(bySender >= byReceiver ? send.rank() : receive.rank(), delay);
    }
  }

  private void blame(int rank, long delay) {
    byRank.computeIfAbsent(rank, _ -> new Delays()).add(delay);
  }

  private static long lasted(RankCall part) {
    return part.call().endedAt() - part.call().createdAt();
  }

  /** The time from the end of the rank's previous call to this one; 0 if it is unknown. */
  private static long busyBefore(RankCall part) {
    List<RecordedCall> own = part.log().calls;
    int place = Collections.binarySearch(own, part.call(), BY_RECORD_ID);
    long previousEnd = place < 1 ? 0 : own.get(place - 1).endedAt();
    return previousEnd == 0 ? 0 : part.call().createdAt() - previousEnd;
  }
}
