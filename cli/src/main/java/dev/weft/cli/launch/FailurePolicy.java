package dev.weft.cli.launch;

import dev.weft.internal.rendezvous.JoinMark.Standing;
import dev.weft.internal.rendezvous.JoinMark.State;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Applies {@code --max-restarts} and {@code --max-failures} to exits, and tells the user. */
final class FailurePolicy {
  private static final int TERMINATED = 128 + 15;

  /** What follows from an exit. */
  enum Decision {
    GO_ON,
    RESTART,
    END_JOB
  }

  /**
   * The end of a rank that has not been counted as a failure, since others may make it good.
   *
   * @param isOwnError whether its program failed after it had closed the job
   */
  private record Loss(String description, boolean isOwnError) {}

  private final FailureLimits limits;
  private final Consumer<String> say;
  private final Runnable dismissWaiting;
  private final Map<Integer, Loss> losses = new TreeMap<>();
  private int failures;
  private int restarts;
  private int notReplaced;
  private boolean elastic;
  private boolean finished;

  /** Of the ranks that have finished, the one that was in the latest group. */
  private Standing finisher = Standing.NONE;

  /** {@code dismissWaiting} ends the ranks that have not joined, once the job has finished. */
  FailurePolicy(FailureLimits limits, Consumer<String> say, Runnable dismissWaiting) {
    this.limits = limits;
    this.say = say;
    this.dismissWaiting = dismissWaiting;
  }

  /** Whether any rank has run its program to the end. */
  boolean hasFinished() {
    return finished;
  }

  /**
   * For when all ranks have ended, and no decision has ended the job. Only now is the job's last
   * group known, and no rank can be cut short in writing its results.
   */
  boolean succeeded() {
    if (!finished) {
      if (elastic) {
        say.accept("no rank is left, and none has finished its work");
      }
      return false;
    } else if (!elastic) {
      // Only in an elastic job do the others take over a rank's work.
      return failures + notReplaced <= limits.failures();
    }
    List<Integer> late = losses.keySet().stream().filter(this::mayHaveLeftWorkUndone).toList();
    late.stream()
        .map(rank -> Objects.requireNonNull(losses.get(rank)).description)
        .distinct()
        .forEach(what -> say.accept(what + "; no replacement joined, so work may be left undone"));
    return failures + late.size() <= limits.failures();
  }

  /** {@code who} is a phrase such as "rank 3". */
  Decision exited(int rank, String who, int status, Standing standing) {
    State state = standing.state();
    elastic |= state != State.NONE;
    boolean neverJoined = losses.containsKey(rank) && elastic && state == State.NONE;
    if (status == 0) {
      if (!neverJoined) {
        losses.remove(rank);
      }
      finish(standing);
      return Decision.GO_ON;
    }
    boolean preempted = state == State.LEFT && status == TERMINATED;
    String what = who + (preempted ? " left the job on SIGTERM" : describe(status));
    if (!neverJoined) {
      losses.put(rank, new Loss(what, state == State.LEFT && !preempted));
    }
    List<Integer> ranks = List.of(rank);
    if (restart(ranks, what)) {
      return Decision.RESTART;
    } else if (neverJoined) {
      return goOn(
          finished
              ? "the job has finished before " + who + " joined again"
              : what + " before it joined; the others go on");
    } else if (preempted) {
      return goOn(what + "; the others go on");
    }
    return state == State.JOINED ? lostForGood(ranks, what) : failed(ranks, what);
  }

  /** For ranks whose host is lost. */
  Decision lost(List<Integer> ranks, String what) {
    ranks.forEach(rank -> losses.put(rank, new Loss(what, false)));
    return restart(ranks, what) ? Decision.RESTART : lostForGood(ranks, what);
  }

  /** For ranks that were to be restarted on a host that has not come back. */
  Decision notReplaced(int ranks, String host) {
    notReplaced += ranks;
    return goOn(host + " did not come back, so its ranks were not replaced");
  }

  /** For when a rank is gone for good, and only replacements that have not joined are left. */
  Decision stranded() {
    if (!elastic) {
      return Decision.GO_ON;
    }
    say.accept("no member is left, and too few ranks were restarted for a new job; ending the job");
    return Decision.END_JOB;
  }

  private void finish(Standing standing) {
    if (standing.group().isAfter(finisher.group())) {
      finisher = standing;
    }
    if (elastic && !finished) {
      dismissWaiting.run();
    }
    finished = true;
  }

  /**
   * The others take over a rank's steps by going on without it. Nobody takes over what its program
   * does after them, such as writing the model. The finisher's word is needed because a host that
   * is lost cannot say how far its ranks had come.
   */
  private boolean mayHaveLeftWorkUndone(int rank) {
    return finisher.ranks().contains(rank) || Objects.requireNonNull(losses.get(rank)).isOwnError;
  }

  /** A loss that a restart would have covered is no failure just because it was seen late. */
  private Decision lostForGood(List<Integer> ranks, String what) {
    if (finished && elastic && ranks.size() <= limits.restarts() - restarts) {
      restarts += ranks.size();
      return goOn(what + "; the others have finished without it");
    }
    return failed(ranks, what);
  }

  private boolean restart(List<Integer> ranks, String what) {
    if (finished || ranks.size() > limits.restarts() - restarts) {
      return false;
    }
    restarts += ranks.size();
    say.accept(what + "; restarting (" + restarts + " of " + limits.restarts() + ")");
    return true;
  }

  private Decision goOn(String message) {
    say.accept(message);
    return Decision.GO_ON;
  }

  private Decision failed(List<Integer> ranks, String what) {
    ranks.forEach(losses::remove);
    failures += ranks.size();
    if (failures <= limits.failures()) {
      return goOn(what + "; the others go on");
    }
    boolean spent = limits.restarts() > 0 && !finished;
    say.accept(what + (spent ? "; --max-restarts allows no more" : "") + "; ending the job");
    return Decision.END_JOB;
  }

  private static String describe(int status) {
    String how =
        switch (status - 128) {
          case 6 -> " (SIGABRT)";
          case 9 -> " (SIGKILL, which the kernel also sends when memory runs out)";
          case 11 -> " (SIGSEGV)";
          case 15 -> " (SIGTERM)";
          default -> "";
        };
    return " exited with status " + status + how;
  }
}
