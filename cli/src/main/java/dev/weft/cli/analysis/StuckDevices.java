package dev.weft.cli.analysis;

import dev.weft.cli.dump.Operations;
import dev.weft.internal.recorder.dump.CallState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Finds the ranks whose hosts made a call, and whose devices did not run it or did not report. */
final class StuckDevices {
  /** A part that is unfinished although another rank has finished the call. */
  private record Overtaken(RankCall part, Stall stall) {}

  private StuckDevices() {}

  /**
   * For each rank that shows a call as unfinished which its peers have finished, the first such
   * call. After a device has failed, its events can no longer be read, so its record stands still.
   */
  static Map<Integer, Stall> behindTheirPeers(List<Stall> stalls) {
    Set<List<Long>> heldBatches = new HashSet<>();
    Map<Integer, List<Overtaken>> byRank = new TreeMap<>();
    for (Stall stall : stalls) {
      for (RankCall part : stall.waiting) {
        if (!stall.isFinishedElsewhere) {
          if (part.isP2p()) {
            heldBatches.add(batchOf(part));
          }
        } else if (part.log().isOnDevice && part.state().isUnfinished()) {
          byRank
              .computeIfAbsent(part.rank(), _ -> new ArrayList<>())
              .add(new Overtaken(part, stall));
        }
      }
    }
    Map<Integer, Stall> stuck = new LinkedHashMap<>();
    byRank.forEach(
        (rank, calls) -> {
          // A healthy rank can be caught in one call by a peer that fails half-way, but not in two.
          boolean isStale = calls.stream().filter(call -> needsAll(call.part)).count() > 1;
          calls.stream()
              .filter(call -> !heldBatches.contains(batchOf(call.part)))
              .filter(call -> proves(call.part, call.stall, isStale))
              .min(Comparator.comparingLong(call -> call.part.call().recordId()))
              .ifPresent(call -> stuck.put(rank, call.stall));
        });
    return stuck;
  }

  /** The ranks on which a call that others are running has not started, with nothing in its way. */
  static List<Integer> neverStarted(Stall stall) {
    List<RankCall> running = started(stall);
    if (running.isEmpty()) {
      return List.of();
    }
    RankLog witness = running.getFirst().log();
    return TracePhrases.ranksOf(
        stall.waiting.stream()
            .filter(part -> part.isTimed() && !part.isRunning())
            .filter(
                part ->
                    part.log().isFirstUnfinished(part.call())
                        || (part.log().isOnDevice
                            && !part.isP2p()
                            && witness.hasPassedTheLikeOf(part.log(), part.call().recordId())))
            .toList());
  }

  static TraceFinding describeNeverFinished(Stall stall, List<Integer> ranks) {
    String summary =
        TracePhrases.sentence(
                "%s never finished %s, which %s did"
                    .formatted(
                        TracePhrases.ranks(ranks),
                        stall.name(),
                        stall.isP2p() ? "the peer" : "other members"))
            + " Look for an error of the device.";
    return TraceFinding.at(stall, Verdict.DEVICE_STUCK, Evidence.NEVER_FINISHED, ranks, summary);
  }

  static TraceFinding describeNeverStarted(Stall stall, List<Integer> ranks) {
    String summary =
        TracePhrases.sentence(
            "%s started %s, but it never left the queue of %s"
                .formatted(
                    TracePhrases.who(started(stall)), stall.name(), TracePhrases.ranks(ranks)));
    return TraceFinding.at(stall, Verdict.ALL_STUCK, Evidence.NEVER_STARTED, ranks, summary);
  }

  private static List<RankCall> started(Stall stall) {
    return stall.waiting.stream().filter(part -> part.isTimed() && part.isRunning()).toList();
  }

  private static boolean proves(RankCall part, Stall stall, boolean isStale) {
    boolean isAlone = stall.waiting.size() == 1 && stall.dependsOn().equals(List.of(part.rank()));
    if (needsAll(part)) {
      return isStale || isAlone || (part.isTimed() && part.state() == CallState.SCHEDULED);
    }
    // A root or a sender can finish before this rank has come to the call.
    return isAlone
        && (part.log().isFirstUnfinished(part.call())
            || (part.isP2p() && ParallelRanks.showNothingInTheWay(part)));
  }

  private static boolean needsAll(RankCall part) {
    return Operations.needsEveryMember(part.call().signature());
  }

  private static List<Long> batchOf(RankCall part) {
    return List.of((long) part.rank(), part.call().recordId());
  }
}
