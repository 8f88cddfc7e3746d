package dev.weft.internal.shrink;

import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.shrink.AgreementMessage.Intent;
import dev.weft.internal.shrink.AgreementMessage.Reply;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * One rank's call of shrink() or grow(). The lowest world rank that is in the call leads: it calls
 * the roll until everyone has come or been given up on, and then proposes the list. Timing decides
 * only who leads and who is on the list, never whether there is a single list.
 */
public final class ShrinkProtocol {
  private static final long SHORTEST_ROLL_PAUSE = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long LONGEST_ROLL_PAUSE = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long TAKE_OVER_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
  private static final long TAKE_OVER_PER_RANK = TimeUnit.MILLISECONDS.toNanos(2);

  /** A few roll calls, after which nobody still complains of a rank that was only paused. */
  private static final long CONFIRM_NANOS = 3 * LONGEST_ROLL_PAUSE;

  /**
   * How long members are waited for.
   *
   * @param answerNanos how long a live rank may take to answer
   * @param arrivalNanos how long a member that nobody has blamed may take to call shrink()
   * @param isBlamed the members that were named for not calling or not answering
   */
  public record Limits(long answerNanos, long arrivalNanos, IntPredicate isBlamed) {}

  private final SurvivorAgreement agreement;
  private final PeerView view;
  private final String group;
  private final List<Integer> members;
  private final List<Integer> lowerRanks;
  private final Limits limits;
  private final RandomGenerator random;
  private long nextRoll;
  private long nextBallot;
  private long ballotDeadline;
  private long leadingSince = -1;
  private long tooFewSince = -1;
  private boolean recalled;
  private long droppingSince = -1;

  public ShrinkProtocol(
      SurvivorAgreement agreement,
      PeerView view,
      String group,
      List<Integer> members,
      Readiness readiness,
      Limits limits,
      RandomGenerator random) {
    this.agreement = agreement;
    this.view = view;
    this.group = group;
    this.members = members;
    this.limits = limits;
    this.random = random;
    lowerRanks = members.stream().filter(member -> member < view.self()).toList();
    agreement.join(members, readiness);
  }

  /**
   * Does what is due {@code now} nanoseconds into the call, without waiting.
   *
   * @return what follows the group, or null if that is not agreed yet
   * @throws WeftException if this rank is evicted or in the minority, or time has run out
   */
  public @Nullable Successor step(long now) {
    if (agreement.decision() == null) {
      checkTime(now);
      if (!(agreement.isProposing() && now < ballotDeadline) && leads(now)) {
        lead(now);
      }
    }
    Successor successor = agreement.decision();
    if (successor != null && !successor.survivors().contains(view.self())) {
      throw evicted(successor.survivors());
    }
    return successor;
  }

  /** A leader that came at the last moment may itself wait the whole limit. */
  private void checkTime(long now) {
    if (now / 2 > limits.arrivalNanos + (4 * limits.answerNanos)) {
      throw new WeftTimeoutException(
          "the survivors of group " + group + " could not agree; restart the job",
          members.stream().filter(member -> !isPresent(member)).toList());
    }
  }

  private boolean leads(long now) {
    long delay = TAKE_OVER_NANOS + (lowerRanks.size() * TAKE_OVER_PER_RANK);
    long silence = agreement.leaderSilence();
    return silence >= 0
        ? silence > delay
        : now > delay || lowerRanks.stream().noneMatch(this::isPresent);
  }

  private void lead(long now) {
    leadingSince = leadingSince < 0 ? now : leadingSince;
    if (now >= nextRoll) {
      members.stream().filter(this::isPresent).forEach(agreement::callRoll);
      nextRoll = now + Math.clamp(now / 4, SHORTEST_ROLL_PAUSE, LONGEST_ROLL_PAUSE);
    }
    Set<Integer> out = provenOut();
    List<Integer> staying = new ArrayList<>();
    Map<Integer, List<Integer>> unheard = new HashMap<>();
    for (int member : members) {
      Reply reply = agreement.replies().get(member);
      if (isPresent(member)) {
        if (reply != null && reply.intent() == Intent.STAYING) {
          staying.add(member);
          List<Integer> cannotUse = new ArrayList<>(reply.unheard());
          cannotUse.addAll(reply.readiness().unusable());
          unheard.put(member, cannotUse);
        } else if (!out.contains(member) && isExpected(member, now)) {
          return;
        }
      }
    }
    List<Integer> proposal = Quorum.connected(staying, unheard);
    if (proposal.size() == staying.size()) {
      recalled = false;
      droppingSince = -1;
    } else if (!isConfirmed(now)) {
      return;
    }
    if (!Quorum.suffices(proposal, members, out::contains)) {
      // News of a death or of an outcome may be on its way.
      tooFewSince = tooFewSince < 0 ? now : tooFewSince;
      if (now - tooFewSince > 2 * limits.answerNanos) {
        throw minority(proposal, out);
      }
    } else if (now >= nextBallot) {
      tooFewSince = -1;
      ballotDeadline = now + limits.answerNanos;
      // Rivals that try again at random moments stop getting in each other's way.
      nextBallot = now + random.nextLong(Math.max(now / 4, SHORTEST_ROLL_PAUSE));
      agreement.propose(Successor.of(proposal, members, agreement.replies()));
    }
  }

  /** A live rank is dropped only if it answers the leader afresh, and the complaints last. */
  private boolean isConfirmed(long now) {
    if (!recalled) {
      recalled = true;
      leadingSince = now;
      agreement.replies().values().removeIf(reply -> reply.intent() == Intent.STAYING);
      return false;
    }
    droppingSince = droppingSince < 0 ? now : droppingSince;
    return now - droppingSince > CONFIRM_NANOS;
  }

  /** The members that have given up, and those whose end this rank or a witness has seen. */
  private Set<Integer> provenOut() {
    Set<Integer> out = new HashSet<>();
    members.stream().filter(member -> view.state(member).isGone()).forEach(out::add);
    agreement
        .replies()
        .forEach(
            (member, reply) -> {
              if (isPresent(member)) {
                out.addAll(reply.gone());
                if (reply.intent() == Intent.OUT) {
                  out.add(member);
                }
              }
            });
    return out;
  }

  /** A rank that has already let the group down gets only a moment to come. */
  private boolean isExpected(int member, long now) {
    return now - leadingSince < limits.answerNanos
        || (!limits.isBlamed.test(member) && now < limits.arrivalNanos);
  }

  private boolean isPresent(int member) {
    return view.state(member) == PeerState.PRESENT;
  }

  private WeftException evicted(List<Integer> survivors) {
    return new WeftException(
        view.name(view.self())
            + " was evicted from group "
            + group
            + ", which goes on with "
            + MessageFormats.ranks(survivors)
            + "; close the group and end this rank",
        List.of(view.self()));
  }

  private WeftException minority(List<Integer> side, Set<Integer> out) {
    List<Integer> unproven =
        members.stream().filter(member -> !side.contains(member) && !out.contains(member)).toList();
    return new PeerLostException(
        "group "
            + group
            + " cannot shrink to "
            + MessageFormats.ranks(side)
            + ": that is no majority of its "
            + members.size()
            + " ranks, and "
            + MessageFormats.names(unproven, view::name)
            + " may be alive and going on elsewhere; close the group and end this rank",
        unproven);
  }
}
