package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Turns the entries of {@code ProcessGroupNCCL} into one call each, with its true state.
 *
 * <p>A batch is recorded as its members, which stay scheduled for ever, and a closing entry without
 * tensors, which has their numbers and the state. The closing entry is marked as a collective even
 * if the members are sends and receives. A dump of active entries drops the closing entry of a
 * finished batch, and keeps the members.
 */
final class NcclEntries {
  /** More unfinished sends and receives in one group than any real job has queued. */
  private static final int MOST_QUEUED_MESSAGES = 64;

  /** What the entries of one group have shown so far. */
  private static final class Seen {
    /** The places of the latest entries, if they may be the members of one batch. */
    List<Integer> open = new ArrayList<>();

    final List<List<Integer>> unclosed = new ArrayList<>();
    long p2pBeforeOpen;
    long p2p;
    boolean batchesMessages;
    boolean batchesTakeNumbers;
    int lastFinishedCollective = -1;
  }

  private final List<RecordedCall> entries;
  private final PgStatus status;
  private final Map<String, Seen> groups = new HashMap<>();

  /** The call for each entry, or null where an entry is part of another's call. */
  private final @Nullable RecordedCall[] calls;

  NcclEntries(Dump dump, PgStatus status) {
    this.entries = dump.calls();
    this.status = status;
    this.calls = entries.toArray(new RecordedCall[0]);
    for (int i = 0; i < calls.length; i++) {
      read(i, groups.computeIfAbsent(entries.get(i).group(), _ -> new Seen()));
    }
    groups.forEach(this::finishUnclosedBatches);
  }

  /** Whether calls run on a device, in streams, long after the host has queued them. */
  static boolean runsOnDevice(RecordedArguments call) {
    return call.backend().contains("ccl");
  }

  /** The calls, oldest first. Sends and receives of one batch share a record id. */
  List<RecordedCall> calls() {
    List<RecordedCall> result = new ArrayList<>(calls.length);
    for (int i = 0; i < calls.length; i++) {
      RecordedCall call = calls[i];
      if (call != null) {
        result.add(isOvertakenInGroup(call, i) ? finished(call) : call);
      }
    }
    return result;
  }

  /**
   * Whether the numbers of collectives mean the same on all members. Older versions of PyTorch give
   * such a number to each batch of sends and receives, too.
   */
  boolean numbersCollectivesAlike(String group) {
    Seen seen = groups.get(group);
    return seen == null || !seen.batchesTakeNumbers;
  }

  /** A group's collectives end in order. An entry made while a graph is captured never ends. */
  private boolean isOvertakenInGroup(RecordedCall call, int place) {
    return call.state().isUnfinished()
        && !call.signature().isP2p()
        && place < Objects.requireNonNull(groups.get(call.group())).lastFinishedCollective;
  }

  private void read(int place, Seen seen) {
    RecordedCall entry = entries.get(place);
    RecordedArguments signature = entry.signature();
    if (!seen.open.isEmpty() && !hasSameNumbers(entries.get(seen.open.getFirst()), entry)) {
      seen.unclosed.add(seen.open);
      seen.open = new ArrayList<>();
    }
    if (seen.open.isEmpty()) {
      seen.p2pBeforeOpen = seen.p2p;
    }
    seen.p2p = entry.p2pSequence();
    seen.batchesTakeNumbers |= signature.isP2p() && entry.p2pSequence() == 0;
    boolean isCoalesced = signature.operation().endsWith("coalesced");
    if (isCoalesced && signature.inputSizes().isEmpty()) {
      close(place, seen);
    } else if (isCoalesced || entry.state() == CallState.SCHEDULED) {
      seen.open.add(place);
    }
    RecordedCall call = calls[place];
    if (call != null && call.state() == CallState.COMPLETED && !call.signature().isP2p()) {
      seen.lastFinishedCollective = place;
    }
  }

  private static boolean hasSameNumbers(RecordedCall one, RecordedCall other) {
    return one.collectiveSequence() == other.collectiveSequence()
        && one.p2pSequence() == other.p2pSequence();
  }

  private void close(int place, Seen seen) {
    RecordedCall closing = entries.get(place);
    List<RecordedArguments> collectives = new ArrayList<>();
    for (int member : seen.open) {
      RecordedCall entry = entries.get(member);
      if (entry.signature().isP2p()) {
        calls[member] = as(entry, entry.signature(), closing.state(), closing);
        seen.batchesMessages = true;
        seen.batchesTakeNumbers |= entry.p2pSequence() == seen.p2pBeforeOpen;
      } else {
        calls[member] = null;
        collectives.add(entry.signature());
      }
    }
    // The ring may have lost members of its oldest batch.
    boolean isCut = place == seen.open.size() && entries.getFirst().recordId() > 0;
    if (collectives.isEmpty()) {
      boolean recordsNoMembers = seen.open.isEmpty() && !isCut && !closing.signature().isP2p();
      calls[place] = recordsNoMembers ? closing : null;
    } else if (collectives.size() == 1
        && collectives.getFirst().operation().endsWith("coalesced")) {
      // This member has a state of its own. The closing entry's is that of an idle stream unless
      // the call is asynchronous.
      RecordedCall member = entries.get(seen.open.getLast());
      RecordedCall timed = member.state().isUnfinished() ? member : closing;
      calls[place] = as(closing, collectives.getFirst(), timed.state(), timed);
    } else {
      RecordedArguments whole = merge(closing.signature(), isCut ? List.of() : collectives);
      calls[place] = as(closing, whole, closing.state(), closing);
    }
    seen.open.clear();
  }

  private void finishUnclosedBatches(String group, Seen seen) {
    if (!seen.open.isEmpty()) {
      seen.unclosed.add(seen.open);
    }
    long completed = status.completed(group);
    boolean isDrained = completed != PgStatus.UNKNOWN && completed == status.enqueued(group);
    int messages = 0;
    for (List<Integer> run : seen.unclosed) {
      RecordedCall entry = entries.get(run.getFirst());
      if (entry.signature().isP2p()) {
        // An entry that the status calls completed, or that a finished collective of its group
        // came after, is the member of a batch.
        seen.batchesMessages |=
            run.size() > 1
                || ++messages > MOST_QUEUED_MESSAGES
                || (isDrained && completed < entry.p2pSequence())
                || (entry.p2pSequence() == completed && entry.collectiveSequence() != completed);
      }
    }
    for (List<Integer> run : seen.unclosed) {
      RecordedCall last = entries.get(run.getLast());
      boolean isBatch =
          last.signature().isP2p()
              ? seen.batchesMessages
              : run.size() > 1 || last.signature().operation().endsWith("_oop");
      if (isBatch && lostClosingEntry(run.getLast(), isDrained || last.sequence() <= completed)) {
        for (int member : run) {
          RecordedCall entry = entries.get(member);
          calls[member] = entry.signature().isP2p() ? finished(entry) : null;
        }
      }
    }
  }

  private boolean lostClosingEntry(int place, boolean isOverByStatus) {
    return place + 1 == entries.size()
        ? isOverByStatus
        : entries.get(place + 1).recordId() > entries.get(place).recordId() + 1;
  }

  private static RecordedArguments merge(RecordedArguments name, List<RecordedArguments> members) {
    return name.withTensors(
        all(members, RecordedArguments::inputSizes),
        all(members, RecordedArguments::outputSizes),
        all(members, RecordedArguments::inputTypes),
        all(members, RecordedArguments::outputTypes));
  }

  private static <T> List<T> all(
      List<RecordedArguments> members, Function<RecordedArguments, List<T>> tensors) {
    return members.stream().flatMap(member -> tensors.apply(member).stream()).toList();
  }

  private static RecordedCall finished(RecordedCall call) {
    return as(call, call.signature(), CallState.COMPLETED, call);
  }

  private static RecordedCall as(
      RecordedCall call, RecordedArguments signature, CallState state, RecordedCall timed) {
    return new RecordedCall(
        timed.recordId(),
        call.caller(),
        call.collectiveSequence(),
        call.p2pSequence(),
        signature,
        state,
        call.createdAt(),
        timed.startedAt(),
        timed.endedAt(),
        timed.durationNanos(),
        call.sendIndex(),
        call.receiveIndex(),
        call.frames());
  }
}
