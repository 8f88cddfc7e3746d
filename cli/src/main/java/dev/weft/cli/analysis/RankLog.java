package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Caller;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One rank's calls over all groups, and how far its device has come with them.
 *
 * <p>A device has <i>passed</i> an unfinished call if it has started or finished a later one, so
 * that call is asynchronous. The rank's <i>head</i> is its first unfinished call that is not
 * passed. Whatever follows the head is merely queued.
 */
final class RankLog {
  final Dump dump;
  final PgStatus status;
  final List<RecordedCall> calls;
  final boolean isOnDevice;

  /** Whether NCCL has given calls up, which {@link #calls} shows as still unfinished. */
  final boolean hasTimedOut;

  /** Oldest first; {@link GroupCalls} fills it. */
  final List<RankCall> unfinished = new ArrayList<>();

  /** The groups in which the rank has an entry or is listed; {@link GroupCalls} fills it. */
  final List<GroupCalls> groups = new ArrayList<>();

  /** Whether every call that the rank ever made is listed. */
  final boolean isComplete;

  /** The number of entries whose state this release does not know. */
  final int unknownStates;

  private final @Nullable NcclEntries nccl;
  private final boolean mayBeFullOfUnfinished;
  private boolean statusFits;
  private long lastReached = Long.MIN_VALUE;
  private long head = Long.MAX_VALUE;
  private @Nullable Set<List<Object>> passed;

  /** {@code mostEntries} is the length of the job's longest dump. */
  RankLog(Dump dump, int mostEntries) {
    this.dump = dump;
    List<RecordedCall> entries = dump.calls();
    Map<String, RecordedCall> firsts = firstOfEachGroup(entries);
    Map<String, Long> ids = new HashMap<>();
    firsts.forEach((group, call) -> ids.put(group, call.caller().groupId()));
    isOnDevice = !entries.isEmpty() && NcclEntries.runsOnDevice(entries.getLast().signature());
    status = new PgStatus(dump, ids);
    nccl = isOnDevice ? new NcclEntries(dump, status) : null;
    List<RecordedCall> recorded = nccl == null ? entries : nccl.calls();
    calls = isOnDevice ? NcclTimeouts.undo(recorded, dump) : recorded;
    hasTimedOut = !calls.equals(recorded);
    unknownStates = countUnknownStates(entries);
    boolean listsFinished = findHead();
    statusFits = !hasTimedOut && followsOnStatus(firsts);
    boolean beginsAtStart = firsts.values().stream().allMatch(call -> call.sequence() <= 1);
    boolean hasFinishedAny = dump.completedByGroupId().values().stream().anyMatch(n -> n > 0);
    isComplete =
        dump.isComplete() && (!isOnDevice || (beginsAtStart && (listsFinished || !hasFinishedAny)));
    mayBeFullOfUnfinished =
        isOnDevice && !isComplete && entries.size() == mostEntries && !listsFinished && !hasGaps();
  }

  /** Whether the full ring may have overwritten calls that had not finished. */
  boolean hasLostUnfinishedCalls() {
    return mayBeFullOfUnfinished && !statusFits;
  }

  /** Says that other dumps point to an unfinished call before this one's first entry. */
  void doubtStatus() {
    statusFits = false;
  }

  int rank() {
    return dump.rank();
  }

  /** When the latest call was made; 0 if there is none. */
  long lastMadeAt() {
    return calls.isEmpty() ? 0 : calls.getLast().createdAt();
  }

  boolean numbersCollectivesAlike(String group) {
    return nccl == null || nccl.numbersCollectivesAlike(group);
  }

  /** Whether the rank completed a call that it made after this time. */
  boolean wentOnAfter(long time) {
    for (int i = calls.size() - 1; i >= 0 && calls.get(i).createdAt() > time; i--) {
      if (calls.get(i).state() == CallState.COMPLETED) {
        return true;
      }
    }
    return false;
  }

  boolean isHead(RecordedCall call) {
    return call.recordId() == head;
  }

  boolean isPassed(RecordedCall call) {
    return call.recordId() < lastReached;
  }

  /** Whether nothing unfinished comes before the call. */
  boolean isFirstUnfinished(RecordedCall call) {
    return !hasLostUnfinishedCalls()
        && !unfinished.isEmpty()
        && unfinished.getFirst().call().recordId() == call.recordId();
  }

  /**
   * Whether this rank has passed its own counterpart of each call that another has left unfinished
   * before a record id. Ranks that run the same program are then not held up by those calls.
   */
  boolean hasPassedTheLikeOf(RankLog other, long before) {
    if (passed == null) {
      passed = new HashSet<>();
      for (RankCall own : unfinished) {
        if (isPassed(own.call())) {
          passed.add(role(own.call()));
        }
      }
    }
    for (RankCall part : other.unfinished) {
      if (part.call().recordId() < before && !passed.contains(role(part.call()))) {
        return false;
      }
    }
    return !other.hasLostUnfinishedCalls();
  }

  private static List<Object> role(RecordedCall call) {
    return List.of(call.caller().groupDescription(), call.signature().operation(), call.sequence());
  }

  /** Returns whether any finished call is listed. */
  private boolean findHead() {
    boolean listsFinished = false;
    for (int i = calls.size() - 1; i >= 0 && !listsFinished; i--) {
      RecordedCall call = calls.get(i);
      listsFinished = !call.state().isUnfinished();
      if (listsFinished || call.state() != CallState.SCHEDULED) {
        lastReached = Math.max(lastReached, call.recordId());
      }
    }
    // A dump of active entries has a gap wherever a call has finished.
    List<RecordedCall> entries = dump.calls();
    for (int i = hasGaps() ? entries.size() - 1 : 0; i > 0; i--) {
      if (entries.get(i).recordId() > entries.get(i - 1).recordId() + 1) {
        lastReached = Math.max(lastReached, entries.get(i).recordId() - 1);
        break;
      }
    }
    for (int i = calls.size() - 1; i >= 0 && !isPassed(calls.get(i)); i--) {
      if (calls.get(i).state().isUnfinished()) {
        head = calls.get(i).recordId();
      }
    }
    return listsFinished;
  }

  private boolean hasGaps() {
    List<RecordedCall> entries = dump.calls();
    return !entries.isEmpty()
        && entries.getLast().recordId() - entries.getFirst().recordId() >= entries.size();
  }

  /** Whether the first entry of each busy group follows on the last call that completed there. */
  private boolean followsOnStatus(Map<String, RecordedCall> firsts) {
    Map<Long, Long> completed = dump.completedByGroupId();
    Set<Long> busy = new HashSet<>(completed.keySet());
    busy.removeIf(id -> completed.getOrDefault(id, 0L).equals(dump.enqueuedByGroupId().get(id)));
    for (RecordedCall first : firsts.values()) {
      long done = completed.getOrDefault(first.caller().groupId(), 0L);
      if (first.collectiveSequence() - (first.signature().isP2p() ? 0 : 1) == done
          || first.p2pSequence() - (first.signature().isP2p() ? 1 : 0) == done) {
        busy.remove(first.caller().groupId());
      } else {
        return false;
      }
    }
    return busy.isEmpty();
  }

  @SuppressWarnings("ReferenceEquality") // Equal callers are shared, which saves most look-ups.
  private static Map<String, RecordedCall> firstOfEachGroup(List<RecordedCall> entries) {
    Map<String, RecordedCall> firsts = new HashMap<>();
    Caller previous = null;
    for (RecordedCall entry : entries) {
      if (entry.caller() != previous) {
        previous = entry.caller();
        firsts.putIfAbsent(entry.group(), entry);
      }
    }
    return firsts;
  }

  private static int countUnknownStates(List<RecordedCall> entries) {
    int count = 0;
    for (RecordedCall entry : entries) {
      count += entry.state() == CallState.UNKNOWN ? 1 : 0;
    }
    return count;
  }
}
