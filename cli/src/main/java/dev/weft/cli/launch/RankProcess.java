package dev.weft.cli.launch;

import dev.weft.internal.rendezvous.JoinMark;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One start of a rank. */
final class RankProcess {
  /** The time between TERM and KILL, in which ranks write their dumps. */
  static final Duration TERMINATION = Duration.ofSeconds(5);

  private final ProcessTree tree;
  private final JoinMark mark;
  private JoinMark.@Nullable Standing lastStanding;

  RankProcess(ProcessTree tree, JoinMark mark) {
    this.tree = tree;
    this.mark = mark;
  }

  /**
   * Asks the ranks to end, and kills those that take too long. Members of an elastic job get {@code
   * leaving}.
   */
  static void end(List<RankProcess> ranks, Duration leaving) throws InterruptedException {
    boolean elastic =
        ranks.stream().anyMatch(rank -> rank.standing().state() != JoinMark.State.NONE);
    ProcessTree.terminate(trees(ranks), elastic ? leaving : TERMINATION);
    for (RankProcess rank : ranks) {
      rank.kill();
    }
  }

  static List<ProcessTree> trees(List<RankProcess> ranks) {
    return ranks.stream().map(rank -> rank.tree).toList();
  }

  Process process() {
    return tree.process();
  }

  /** How far the rank has come in an elastic job. */
  synchronized JoinMark.Standing standing() {
    return lastStanding != null ? lastStanding : mark.read();
  }

  /** Whether it runs, and has not entered an elastic job. */
  boolean isOutside() {
    return process().isAlive() && standing().state() == JoinMark.State.NONE;
  }

  /** Kills whatever is left of the rank. That deletes its mark, which is therefore read first. */
  synchronized void kill() throws InterruptedException {
    lastStanding = standing();
    tree.kill();
  }
}
