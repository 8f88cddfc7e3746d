package dev.weft.train;

import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Counts the failures that keep a job from getting any further, so that it never tries for ever.
 */
final class StepFailures {
  /** The engine may need two failures to give up each broken link. */
  private static final int EXTRA_TRIES_FOR_THE_NETWORK = 5;

  private static final int LONGEST_TEXT = 2000;

  private final ElasticSettings settings;
  private long furthestStep = -1;
  private long programFailures;
  private long allFailures;
  private @Nullable Throwable latest;
  private int sizeAtLatest;

  StepFailures(ElasticSettings settings) {
    this.settings = settings;
  }

  /** Whether a failure is this rank's own, and not a group's, which all members hear of. */
  static boolean isOwn(Throwable failure) {
    return failureOfGroup(failure) == null;
  }

  void add(Throwable failure, long step, int size) {
    if (step > furthestStep) {
      clear();
      furthestStep = step;
    }
    WeftException shared = failureOfGroup(failure);
    if (!(shared instanceof PeerLostException || shared instanceof WeftTimeoutException)) {
      programFailures++;
    }
    allFailures++;
    latest = failure;
    sizeAtLatest = size;
  }

  /** A failure that has cost the group a rank cannot recur for ever, and is not held against it. */
  void goOnWith(int size) {
    if (latest != null && size < sizeAtLatest && !isOwn(latest)) {
      clear();
    }
  }

  void clear() {
    furthestStep = -1;
    programFailures = 0;
    allFailures = 0;
    latest = null;
  }

  boolean isExhausted() {
    long tries = settings.tries;
    return programFailures >= tries || allFailures >= tries + EXTRA_TRIES_FOR_THE_NETWORK;
  }

  /** The latest failure if it was this rank's own, or else the empty text. */
  String ownText() {
    String text = latest != null && isOwn(latest) ? latest.toString() : "";
    return text.length() > LONGEST_TEXT ? text.substring(0, LONGEST_TEXT) + "..." : text;
  }

  /** What this rank throws now that some member's tries are used up. */
  Throwable verdict(List<MemberReport> reports, List<Integer> worldRanks) {
    if (latest != null && isOwn(latest)) {
      return latest;
    }
    for (int rank = 0; rank < reports.size(); rank++) {
      String text = reports.get(rank).ownFailure();
      if (!text.isEmpty()) {
        int culprit = worldRanks.get(rank);
        return new GroupAbortedException(
            "the job ends, because a step failed in every try. Rank " + culprit + " threw " + text,
            List.of(culprit));
      }
    }
    return latest != null
        ? latest
        : new WeftException(
            "the job ends, because a step failed in every try; see the members' logs", List.of());
  }

  private static @Nullable WeftException failureOfGroup(Throwable failure) {
    Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Throwable each = failure; each != null && seen.add(each); each = each.getCause()) {
      if (each instanceof WeftException shared) {
        return shared;
      }
    }
    return null;
  }
}
