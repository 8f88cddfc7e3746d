package dev.weft.cli.launch;

import dev.weft.internal.rendezvous.JoinMark.Standing;
import dev.weft.internal.rendezvous.JoinMark.State;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
   * The failure that a restarted rank is to make good.
   *
   * @param isOwnError whether the program failed after leaving the job, so that the others' success
   *     says nothing about its work
   * @param standing where the rank stood when it failed
   */
  private record Loss(String description, boolean isOwnError, Standing standing) {}

  private final FailureLimits limits;
  private final Consumer<String> say;
  private final Runnable dismissWaiting;
  private final Map<Integer, Loss> restarted = new HashMap<>();
  private int failures;
  private int restarts;
  private int notReplaced;
  private boolean elastic;
  private boolean finished;

  /** Where the first rank stood that finished. */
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

  /** For when all ranks have ended, and no decision has ended the job. */
  boolean succeeded() {
    if (!finished && elastic) {
      say.accept("no rank is left, and none has finished its work");
    }
    // Only in an elastic job do the others take over a rank's work.
    return finished && (elastic || failures + notReplaced <= limits.failures());
  }

  /** {@code who} is a phrase such as "rank 3". */
  Decision exited(int rank, String who, int status, Standing standing) {
    State state = standing.state();
    elastic |= state != State.NONE;
    Loss earlier = restarted.remove(rank);
    if (status == 0) {
      if (elastic && !finished) {
        finisher = standing;
        dismissWaiting.run();
      }
      finished = true;
      return Decision.GO_ON;
    }
    boolean preempted = state == State.LEFT && status == TERMINATED;
    String what = who + (preempted ? " left the job on SIGTERM" : describe(status));
    Loss loss = new Loss(what, state == State.LEFT && !preempted, standing);
    boolean neverJoined = earlier != null && elastic && state == State.NONE;
    if (earlier != null && neverJoined) {
      loss = earlier;
    }
    if (restart(List.of(rank), what, loss)) {
      return Decision.RESTART;
    } else if (neverJoined && loss.isOwnError) {
      return failed(1, loss.description + ", and no replacement joined");
    } else if (loss.standing.state() == State.JOINED && loss.standing.sharesGroupWith(finisher)) {
      // The others never went on without it, so nobody took over what it had left to do.
      return failed(
          1, loss.description + " after the job's last call, and may have left work undone");
    } else if (neverJoined) {
      return goOn(
          finished
              ? "the job has finished before " + who + " joined again"
              : what + " before it joined; the others go on");
    } else if (preempted) {
      return goOn(what + "; the others go on");
    }
    return state == State.JOINED ? lostForGood(1, what) : failed(1, what);
  }

  /** For ranks whose host is lost. */
  Decision lost(List<Integer> ranks, String what) {
    return restart(ranks, what, new Loss(what, false, Standing.NONE))
        ? Decision.RESTART
        : lostForGood(ranks.size(), what);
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

  /** A loss that a restart would have covered is no failure just because it was seen late. */
  private Decision lostForGood(int ranks, String what) {
    if (finished && elastic && ranks <= limits.restarts() - restarts) {
      restarts += ranks;
      return goOn(what + "; the others have finished without it");
    }
    return failed(ranks, what);
  }

  private boolean restart(List<Integer> ranks, String what, Loss loss) {
    if (finished || ranks.size() > limits.restarts() - restarts) {
      return false;
    }
    restarts += ranks.size();
    ranks.forEach(rank -> restarted.put(rank, loss));
    say.accept(what + "; restarting (" + restarts + " of " + limits.restarts() + ")");
    return true;
  }

  private Decision goOn(String message) {
    say.accept(message);
    return Decision.GO_ON;
  }

  private Decision failed(int ranks, String what) {
    failures += ranks;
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
