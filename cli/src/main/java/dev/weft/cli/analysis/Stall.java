package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.List;

/**
 * A collective or a message that has not ended on some rank, and whom it lacks. Most stalls of a
 * hung job are consequences; {@link RootCauses} picks the others.
 */
final class Stall {
  /** The ranks that made the call in time. */
  final List<RankCall> parts;

  /** The parts that have not completed. */
  final List<RankCall> waiting;

  /** The ranks that have not made the call, or did so after its timeout. */
  final List<Integer> absent = new ArrayList<>();

  /** The ranks that have not come to the call, though they may have queued it. */
  final List<Integer> behind = new ArrayList<>();

  /** The ranks that the call needs and that have no current dump. */
  final List<Integer> silent = new ArrayList<>();

  /** Whether an absent rank made the call after its timeout. */
  boolean hasLatecomers;

  /** Whether some rank has finished the call. */
  boolean isFinishedElsewhere;

  /** Whether a rank's dump is too old to tell if it made the call. */
  boolean hasOutdatedDumps;

  /** Whether the dumps prove who has made the call, rather than suggest it. */
  boolean isExact = true;

  Stall(List<RankCall> parts) {
    this.parts = parts;
    waiting = RankCall.notCompleted(parts);
    isFinishedElsewhere = waiting.size() < parts.size();
    boolean anyRuns = waiting.stream().anyMatch(RankCall::isRunning);
    for (RankCall part : waiting) {
      if (anyRuns ? !part.isRunning() : !part.isAtFront()) {
        behind.add(part.rank());
      }
    }
  }

  RecordedCall call() {
    return waiting.getFirst().call();
  }

  GroupCalls group() {
    return waiting.getFirst().group();
  }

  long sequence() {
    return call().sequence();
  }

  boolean isP2p() {
    return call().signature().isP2p();
  }

  String name() {
    return TracePhrases.call(call());
  }

  /** The parts whose ranks are held up here. */
  List<RankCall> front() {
    return waiting.stream().filter(RankCall::isAtFront).toList();
  }

  boolean lacksRanks() {
    return !absent.isEmpty() || !behind.isEmpty() || !silent.isEmpty();
  }

  /** All the ranks that the call lacks, ascending. */
  List<Integer> awaited() {
    List<Integer> awaited = new ArrayList<>(absent);
    awaited.addAll(behind);
    awaited.addAll(silent);
    awaited.sort(null);
    return awaited;
  }

  /** The ranks on which its end depends: those that it lacks, or else those that are in it. */
  List<Integer> dependsOn() {
    return lacksRanks() ? awaited() : TracePhrases.ranksOf(waiting);
  }

  /** Whether every rank that gave the call up did so long before its timeout. */
  boolean isCutShort() {
    List<RankCall> gaveUp = waiting.stream().filter(part -> part.gaveUpAt() != 0).toList();
    return !gaveUp.isEmpty() && gaveUp.stream().allMatch(RankCall::gaveUpEarly);
  }

  boolean hasTimedOut() {
    return waiting.stream().anyMatch(part -> part.gaveUpAt() != 0 && !part.gaveUpEarly());
  }

  /** Only for a stall that holds some rank up. */
  RankWait toWait() {
    List<RankCall> front = front();
    RecordedCall call = front.getFirst().call();
    return new RankWait(TracePhrases.ranksOf(front), CallName.of(call, call.sequence()), awaited());
  }
}
