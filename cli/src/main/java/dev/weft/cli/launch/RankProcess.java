package dev.weft.cli.launch;

import dev.weft.internal.rendezvous.JoinMark;
import java.time.Duration;
import java.util.List;

/** One start of a rank. */
record RankProcess(ProcessTree tree, JoinMark mark) {
  /** The time between TERM and KILL, in which ranks write their dumps. */
  static final Duration TERMINATION = Duration.ofSeconds(5);

  /** The same for a member of an elastic job, which first finishes its step. */
  static final Duration LEAVING = Duration.ofSeconds(30);

  /** Asks the ranks to end, and kills those that take too long. */
  static void end(List<RankProcess> ranks, boolean mayFinishStep) throws InterruptedException {
    boolean elastic = ranks.stream().anyMatch(rank -> rank.mark.read() != JoinMark.State.NONE);
    ProcessTree.end(trees(ranks), mayFinishStep && elastic ? LEAVING : TERMINATION);
  }

  static List<ProcessTree> trees(List<RankProcess> ranks) {
    return ranks.stream().map(RankProcess::tree).toList();
  }
}
