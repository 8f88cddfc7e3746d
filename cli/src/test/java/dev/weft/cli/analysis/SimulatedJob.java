package dev.weft.cli.analysis;

import static dev.weft.cli.analysis.NcclRecorder.NEVER;

import dev.weft.cli.analysis.NcclRecorder.Options;
import dev.weft.cli.analysis.NcclRecorder.Progress;
import dev.weft.cli.analysis.NcclRecorder.Timeouts;
import dev.weft.cli.analysis.TrainingProgram.Call;
import dev.weft.cli.analysis.TrainingProgram.Instruction;
import dev.weft.cli.analysis.TrainingProgram.Join;
import dev.weft.cli.analysis.TrainingProgram.Message;
import dev.weft.cli.analysis.TrainingProgram.Synchronize;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.RecordedArguments;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;

/**
 * Runs a {@link TrainingProgram} with faults until nothing moves. Each rank has a host, which
 * queues calls some way ahead, and a device, which runs them. Ranks take turns in a seeded random
 * order.
 */
final class SimulatedJob {
  enum Fault {
    NONE,
    /** The host makes no more calls. */
    FROZEN_HOST,
    /** The device stops, and its last few events are never read. */
    FAILED_DEVICE,
    /** The process is gone, and leaves no dump. */
    DEAD_PROCESS,
    /** The rank makes one all-reduce with another size. */
    WRONG_SIZE
  }

  /** A collective or a message, which all of its ranks must make. */
  static final class Meeting {
    final List<Integer> ranks;
    final Map<Integer, Work> works = new HashMap<>();
    boolean isBroken;
    boolean hasWrongSize;

    Meeting(List<Integer> ranks) {
      this.ranks = ranks;
    }

    boolean hasStartedOn(int rank) {
      return works.containsKey(rank) && works.get(rank).progress().startedAt != NEVER;
    }
  }

  /** One rank's call or batch. */
  record Work(Call call, Progress progress, List<Meeting> meetings) {
    boolean hasEnded() {
      return progress.endedAt != NEVER;
    }
  }

  final class Rank {
    final NcclRecorder recorder;
    final List<Work> works = new ArrayList<>();

    /** The fault that has struck. One that lies beyond where the rank came to a halt never does. */
    Fault fault = Fault.NONE;

    private final List<Instruction> code;
    private final Map<Integer, Work> byPlace = new HashMap<>();
    private final List<Work> launched = new ArrayList<>();
    private final Map<List<Object>, Integer> counts = new HashMap<>();
    private final int mostQueued;
    private Fault planned = Fault.NONE;
    private int faultPlace = Integer.MAX_VALUE;
    private int hostLimit = Integer.MAX_VALUE;
    private int host;
    private int device;
    private int queued;

    Rank(int rank, int mostQueued) {
      recorder = new NcclRecorder(rank, program.teams);
      code = program.byRank.get(rank);
      this.mostQueued = mostQueued;
    }

    private boolean stepHost() {
      if (host == code.size() || host >= hostLimit) {
        return false;
      }
      Instruction next = code.get(host);
      if ((next instanceof Synchronize && device < host)
          || (next instanceof Call && queued == mostQueued)) {
        return false;
      }
      if (planned == Fault.FROZEN_HOST && host >= faultPlace && next instanceof Call) {
        fault = planned;
        return false;
      }
      if (next instanceof Call call) {
        Work work = issue(call);
        works.add(work);
        byPlace.put(host, work);
        queued++;
      }
      host++;
      return true;
    }

    private Work issue(Call call) {
      int rank = recorder.rank;
      List<Meeting> joined = new ArrayList<>();
      List<RecordedArguments> members = new ArrayList<>();
      for (Message message : call.messages()) {
        List<Integer> pair =
            message.sends() ? List.of(rank, message.peer()) : List.of(message.peer(), rank);
        joined.add(meeting(pair, pair));
        members.add(recorder.message(call.team(), message.sends(), message.peer()));
      }
      if (joined.isEmpty()) {
        joined.add(meeting(call.team().name(), call.team().ranks()));
        members.add(arguments(call, joined.getFirst()));
      }
      Progress progress =
          call.isBatch()
              ? recorder.batch(call.team(), "coalesced", members, ++now)
              : recorder.call(call.team(), members.getFirst(), ++now);
      Work work = new Work(call, progress, joined);
      joined.forEach(meeting -> meeting.works.put(rank, work));
      return work;
    }

    private RecordedArguments arguments(Call call, Meeting meeting) {
      long count = 8;
      if (planned == Fault.WRONG_SIZE
          && fault == Fault.NONE
          && host >= faultPlace
          && call.operation().equals("all_reduce")) {
        fault = planned;
        meeting.isBroken = true;
        meeting.hasWrongSize = true;
        count += 1 + recorder.rank;
      } else if (call.operation().equals("all_to_all")) {
        count += recorder.rank;
      }
      return NcclRecorder.collective(call.operation(), List.of(count), List.of(count));
    }

    private Meeting meeting(Object channel, List<Integer> ranks) {
      int number = counts.merge(List.of(channel), 1, Integer::sum);
      return meetings.computeIfAbsent(List.of(channel, number), _ -> new Meeting(ranks));
    }

    private boolean stepDevice() {
      if (fault == Fault.FAILED_DEVICE || fault == Fault.DEAD_PROCESS) {
        return false;
      }
      if (device >= faultPlace
          && (planned == Fault.FAILED_DEVICE || planned == Fault.DEAD_PROCESS)
          && (launched.isEmpty() || random.nextBoolean())) {
        failDevice();
        return true;
      }
      for (Work work : launched) {
        if (work.progress().startedAt == NEVER && isFirstInItsStream(work)) {
          work.progress().start(++now);
          return true;
        }
        if (work.progress().startedAt != NEVER
            && work.meetings().stream().allMatch(m -> canEnd(work, m))) {
          work.progress().end(++now);
          launched.remove(work);
          return true;
        }
      }
      return device < host && stepMainStream();
    }

    private boolean stepMainStream() {
      Instruction next = code.get(device);
      if (next instanceof Join join && !byPlace.get(join.place()).hasEnded()) {
        return false;
      }
      if (next instanceof Call call) {
        Work work = byPlace.get(device);
        if (!work.hasEnded() && !launched.contains(work)) {
          launched.add(work);
          return true;
        }
        if (!call.isAsync() && !work.hasEnded()) {
          return false;
        }
        queued--;
      }
      device++;
      return true;
    }

    /** Unbatched messages have a stream for each peer, and all else one for each group. */
    private boolean isFirstInItsStream(Work work) {
      return launched.subList(0, launched.indexOf(work)).stream()
          .noneMatch(earlier -> stream(earlier.call()).equals(stream(work.call())));
    }

    private static Object stream(Call call) {
      return call.messages().isEmpty() || call.isBatch()
          ? call.team().name()
          : List.of(call.team().name(), call.messages().getFirst().peer());
    }

    /** Small messages and broadcasts can end on the sender before the others have started. */
    private boolean canEnd(Work work, Meeting meeting) {
      boolean hasSender =
          !work.call().messages().isEmpty() || work.call().operation().equals("broadcast");
      int sender = meeting.ranks.getFirst();
      return !meeting.isBroken
          && ((hasSender && sendersEndEarly)
              ? meeting.hasStartedOn(sender)
              : meeting.ranks.stream().allMatch(meeting::hasStartedOn));
    }

    private void failDevice() {
      fault = planned;
      // What was under way may or may not have reached the others.
      launched.forEach(
          work ->
              work.meetings()
                  .forEach(
                      m -> m.isBroken |= m.hasStartedOn(recorder.rank) && random.nextBoolean()));
      List<Long> ends =
          works.stream().filter(Work::hasEnded).map(w -> w.progress().endedAt).sorted().toList();
      int unread = Math.min(ends.size(), random.nextInt(random.nextBoolean() ? 8 : 32));
      recorder.blindSince = unread == 0 ? now + 1 : ends.get(ends.size() - unread);
      hostLimit = fault == Fault.DEAD_PROCESS ? host : host + random.nextInt(20);
    }
  }

  final TrainingProgram program;
  final Options options;
  final List<Rank> ranks = new ArrayList<>();

  private final Random random;
  private final Map<List<Object>, Meeting> meetings = new HashMap<>();
  private final boolean sendersEndEarly;
  private long now = 1;

  SimulatedJob(long seed) {
    random = new Random(new SplittableRandom(seed).nextLong());
    program = new TrainingProgram(random);
    int ringSize = random.nextBoolean() ? 2_000 : 16 + random.nextInt(48);
    options =
        new Options(ringSize, random.nextInt(3) == 0, random.nextBoolean(), random.nextInt(8) > 0);
    sendersEndEarly = random.nextInt(4) == 0;
    int commonDepth = random.nextBoolean() ? 1 + random.nextInt(48) : 0;
    for (int rank = 0; rank < program.size; rank++) {
      ranks.add(new Rank(rank, commonDepth > 0 ? commonDepth : 1 + random.nextInt(24)));
    }
    planFaults();
    List<Rank> order = new ArrayList<>(ranks);
    for (boolean hasMoved = true; hasMoved; ) {
      hasMoved = false;
      Collections.shuffle(order, random);
      for (Rank rank : order) {
        for (int turns = 1 + random.nextInt(4); turns > 0; turns--) {
          hasMoved |= rank.stepHost();
          hasMoved |= rank.stepDevice();
        }
      }
    }
    planTimeouts();
  }

  DumpSet dumps() {
    return NcclRecorder.setOf(
        ranks.stream()
            .filter(rank -> rank.fault != Fault.DEAD_PROCESS)
            .map(rank -> rank.recorder.dump(options))
            .toList());
  }

  boolean hasFinished() {
    return ranks.stream().allMatch(rank -> rank.device == rank.code.size());
  }

  /** In some jobs, a part of the ranks have dealt with their timeouts before they are dumped. */
  private void planTimeouts() {
    Timeouts handling = Timeouts.values()[random.nextBoolean() ? 0 : 1 + random.nextInt(2)];
    // A dump of active entries would simply lack the calls that were aborted.
    boolean leavesTrace = handling != Timeouts.ABORTED || !options.activeOnly();
    for (Rank rank : ranks) {
      if (leavesTrace && rank.fault == Fault.NONE && random.nextBoolean()) {
        rank.recorder.timeouts = handling;
      }
    }
  }

  /** The faults lie close together, since a rank that is held up never comes to its own. */
  private void planFaults() {
    List<Rank> victims = new ArrayList<>(ranks);
    Collections.shuffle(victims, random);
    double share = random.nextDouble(0.1, 0.9);
    for (Rank rank : victims.subList(0, Math.min(random.nextInt(4), ranks.size() - 1))) {
      rank.planned = Fault.values()[1 + random.nextInt(Fault.values().length - 1)];
      rank.faultPlace = (int) (share * rank.code.size()) + random.nextInt(2);
    }
  }
}
