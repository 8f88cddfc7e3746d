package dev.weft.internal.vote;

import dev.weft.internal.transport.LinkException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Tells a voter that is late from one that has declined, by asking it over the control plane. A
 * rank whose buffers are host memory sends nothing for a vote, so there is no other way to know.
 */
final class AbsentVoters {
  /** Ranks that all offer their calls should seldom be asked just for being a little apart. */
  private static final long PATIENT_NANOS = TimeUnit.MILLISECONDS.toNanos(4);

  private static final long EAGER_NANOS = TimeUnit.MICROSECONDS.toNanos(100);
  private static final long LONGEST_GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final int GAP_SHARE = 4;

  /** What a rank sent before it left has arrived by then. */
  private static final long IN_FLIGHT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final GroupVotes group;
  private final Vote vote;
  private long call;
  private long patienceNanos = PATIENT_NANOS;
  private boolean waiting;
  private long waitingSince;
  private long askAt;
  private long questions;
  private @Nullable LinkException broken;
  private long questionsBeforeBreak;
  private int leftPeer = Vote.NOBODY;
  private long leftSince;

  // Written on the control plane's thread.
  private volatile long declinedCall;
  private volatile long lastOpenAnswer;

  AbsentVoters(GroupVotes group, Vote vote) {
    this.group = group;
    this.vote = vote;
  }

  void begin(long number) {
    call = number;
    waiting = false;
    broken = null;
  }

  /** A queue that has had one call declined is likely to have more. */
  void expectDeclines() {
    patienceNanos = EAGER_NANOS;
  }

  long questions() {
    return questions;
  }

  boolean sawBrokenLink() {
    return broken != null;
  }

  void noteBrokenLink(LinkException cause) {
    broken = cause;
    questionsBeforeBreak = questions;
  }

  /**
   * Whether some voter is known to have declined. Now and then it asks the awaited one.
   *
   * @throws LinkException if a link has broken although its peer still has the group open
   */
  boolean hasDeclined(int awaited) {
    if (declinedCall == call) {
      return true;
    } else if (broken != null && lastOpenAnswer > questionsBeforeBreak) {
      throw broken;
    }
    long now = System.nanoTime();
    if (!waiting) {
      waiting = true;
      waitingSince = now;
      askAt = now + patienceNanos;
    }
    if (now - askAt < 0) {
      return false;
    }
    askAt = now + Math.clamp((now - waitingSince) / GAP_SHARE, patienceNanos, LONGEST_GAP_NANOS);
    int peer = broken == null ? awaited : group.rankOf(broken.peer());
    group.ask(vote, peer, call, ++questions);
    return group.hasLeft(peer) && (broken != null || hasBeenGoneAWhile(peer, now));
  }

  /** Takes an answer, on the control plane's thread. */
  void answered(long number, long question, boolean declined) {
    if (declined) {
      declinedCall = Math.max(declinedCall, number);
    } else {
      lastOpenAnswer = Math.max(lastOpenAnswer, question);
    }
  }

  private boolean hasBeenGoneAWhile(int peer, long now) {
    if (leftPeer != peer) {
      leftPeer = peer;
      leftSince = now;
    }
    return now - leftSince > IN_FLIGHT_NANOS;
  }
}
