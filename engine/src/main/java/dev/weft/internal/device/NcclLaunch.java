package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.bindings.generated.nccl.Nccl;
import dev.weft.internal.backend.CommunicatorException;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import dev.weft.internal.device.NcclChoice.Participation;
import dev.weft.internal.vote.Vote;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Takes a collective, or one end of a message, from its offer until it is on the GPU's stream or is
 * left to be staged. It never blocks, so one thread can work on several at once.
 */
final class NcclLaunch {
  /** In the order in which they come. Those from LOAD_KERNEL to CONFIRM make the communicator. */
  private enum State {
    NEW,
    OFFER,
    LOAD_KERNEL,
    COMPARE_GPUS,
    SHARE_ID,
    CONNECT,
    /** Connecting may wait for the GPU, so no rank takes a place in the order before all have. */
    CONFIRM,
    /** Only if the communicator is new, or some rank has several. */
    AGREE_ON_ORDER,
    AWAIT_ORDER,
    LAUNCH,
    LAUNCHED,
    STAGED
  }

  private static final long PARTICIPATION_BYTES = 3 * Long.BYTES;

  /** The wait for the caller's stream, and the two events. */
  private static final int LAUNCHES_AROUND_STEPS = 3;

  /** A short wait ends sooner than a thread that has given up its core gets it back. */
  private static final int POLLS = 8;

  final NcclLane lane;
  final GpuCall events;
  private final NcclCall owner;
  private final CallArguments call;
  private final Vote vote;
  private State state = State.NEW;
  private long number;
  private @Nullable NcclOffer agreed;
  private List<NcclPlan.Step> steps = List.of();
  private int step;
  private int stepAtMark;
  private boolean ncclIsBusy;
  private boolean mismatched;
  private boolean complete;
  private String whyStaged = "";

  /** The events' start and end are recorded around the launches. */
  NcclLaunch(NcclCall owner, NcclLane lane, CallArguments call, GpuCall events) {
    this.owner = owner;
    this.lane = lane;
    this.call = call;
    this.events = events;
    vote = lane.vote;
  }

  /** The call's ticket in its lane's queue, which is the same on all ranks. */
  long number() {
    return number;
  }

  void setNumber(long number) {
    this.number = number;
  }

  boolean isNew() {
    return state == State.NEW;
  }

  boolean isLaunched() {
    return state == State.LAUNCHED;
  }

  boolean isStaged() {
    return state == State.STAGED;
  }

  /** Whether some of it may be on the GPU. */
  boolean hasBegunToLaunch() {
    return state == State.LAUNCH || state == State.LAUNCHED;
  }

  /** Whether it is staged because the ranks' offers differ. */
  boolean isMismatched() {
    return mismatched;
  }

  String whyStaged() {
    return whyStaged;
  }

  /** Does all that needs no waiting, and returns whether there was any. */
  boolean advance() {
    boolean moved = false;
    try {
      while (takeStep()) {
        moved = true;
      }
      return moved;
    } catch (CommunicatorException failed) {
      if (lane.isConnected()) {
        throw failed;
      }
      return refuseAfter(failed);
    }
  }

  /**
   * Gives up the offer of a message, if the peer's has not come. The peer cannot have launched: a
   * rank that does this has two communicators, so a second phase would follow.
   */
  void retract(String reason) {
    if (state == State.OFFER) {
      stage(reason);
    }
  }

  /** Shows the recorder that the call waits for peers, and no longer for the caller's stream. */
  void markStarted() {
    if (!isStaged() && !events.start().isRecorded()) {
      events.start().record(communicator().stream());
    }
  }

  /** Whether a launched call has ended on the GPU. It throws if NCCL has failed. */
  boolean isComplete() {
    if (complete) {
      return true;
    }
    boolean reached = false;
    for (int poll = 0; !reached && poll < POLLS; poll++) {
      reached = events.end().isReached();
    }
    if (reached) {
      events.start().noteReached();
    }
    var unused = communicator().isReady();
    complete = reached;
    return reached;
  }

  void noteCompleted() {
    lane.noteCompleted(steps.size() + LAUNCHES_AROUND_STEPS);
  }

  private boolean takeStep() {
    return switch (state) {
      case NEW -> offer();
      case OFFER, COMPARE_GPUS, SHARE_ID, CONFIRM, AGREE_ON_ORDER -> pollVote();
      case LOAD_KERNEL -> loadKernel();
      case CONNECT -> communicator().isReady() ? confirm() : vote.isDeclined() && stage("");
      case AWAIT_ORDER -> lane.group.owner.order.isFirst(lane.place) && beginLaunch();
      case LAUNCH -> launchNext();
      case LAUNCHED, STAGED -> false;
    };
  }

  private boolean offer() {
    if (vote.refusal() != null) {
      return stage("");
    }
    // Made first, so that it counts among the rank's communicators.
    communicator();
    vote.offer(number);
    boolean alone =
        call.operation() != Operation.SEND_RECV && !lane.group.owner.hasSeveralCommunicators();
    NcclOffer.of(call, number, vote, alone).writeTo(begin(State.OFFER, NcclOffer.BYTES));
    return true;
  }

  private boolean pollVote() {
    return switch (vote.poll()) {
      case WAITING -> false;
      case MOVED -> true;
      case DECLINED -> stage("the buffers of another rank are not all device memory on one GPU");
      case COMPLETE ->
          switch (state) {
            case OFFER -> compareOffers();
            case COMPARE_GPUS -> compareGpus();
            case SHARE_ID -> connect();
            case CONFIRM -> connected();
            default -> decideOrder(latestProposal());
          };
    };
  }

  private boolean compareOffers() {
    agreed = NcclOffer.common(vote);
    if (agreed == null) {
      // The staged path finds the mismatch again, and names the ranks as it does for any call.
      mismatched = true;
      return stage("the ranks make different calls");
    } else if (lane.isConnected()) {
      return proposeOrder(agreed.alone());
    }
    state = State.LOAD_KERNEL;
    return true;
  }

  private boolean loadKernel() {
    try {
      if (!call.operation().isPointToPoint() && !communicator().loadKernel()) {
        return false;
      }
    } catch (WeftException unsuitable) {
      return refuseAfter(unsuitable);
    }
    UUID gpu = events.gpu().uuid();
    MemorySegment record = begin(State.COMPARE_GPUS, PARTICIPATION_BYTES);
    record.setAtIndex(JAVA_LONG, 0, gpu.getMostSignificantBits());
    record.setAtIndex(JAVA_LONG, 1, gpu.getLeastSignificantBits());
    record.setAtIndex(JAVA_LONG, 2, lane.group.version);
    return true;
  }

  private boolean compareGpus() {
    List<Participation> ranks = new ArrayList<>();
    for (int voter = 0; voter < vote.size(); voter++) {
      long[] words =
          vote.records().asSlice(vote.offsetOf(voter), PARTICIPATION_BYTES).toArray(JAVA_LONG);
      int worldRank = lane.group.worldRanks.get(vote.rankAt(voter));
      ranks.add(new Participation(worldRank, new UUID(words[0], words[1]), (int) words[2]));
    }
    String conflict = NcclChoice.conflict(ranks).orElse(null);
    if (conflict != null) {
      vote.refuse(conflict);
      return stage(conflict);
    }
    begin(State.SHARE_ID, Nccl.NCCL_UNIQUE_ID_BYTES());
    if (vote.place() == 0) {
      communicator().newId(id());
    }
    return true;
  }

  private boolean connect() {
    state = State.CONNECT;
    communicator().connect(id(), vote.place(), vote.size());
    return true;
  }

  private boolean confirm() {
    begin(State.CONFIRM, 0);
    return true;
  }

  private boolean connected() {
    lane.noteConnected();
    // Connecting takes long, so other communicators may have come meanwhile.
    return proposeOrder(false);
  }

  private MemorySegment id() {
    return vote.records().asSlice(vote.offsetOf(0), Nccl.NCCL_UNIQUE_ID_BYTES());
  }

  /** An NCCL that loads may still be of no use here, and the ranks can then do without it. */
  private boolean refuseAfter(RuntimeException error) {
    if (lane.group.required) {
      throw error;
    }
    vote.refuse(
        "on rank " + lane.group.worldRanks.get(lane.group.rank) + ", " + error.getMessage());
    System.getLogger("dev.weft")
        .log(Level.WARNING, "Calls on device memory will be staged: " + vote.refusal());
    return stage("");
  }

  private boolean proposeOrder(boolean alone) {
    long proposal = lane.group.owner.order.propose(lane.place);
    if (alone) {
      return decideOrder(proposal);
    }
    begin(State.AGREE_ON_ORDER, Long.BYTES).set(JAVA_LONG, 0, proposal);
    return true;
  }

  private long latestProposal() {
    long latest = 0;
    for (int voter = 0; voter < vote.size(); voter++) {
      latest = Math.max(latest, vote.records().getAtIndex(JAVA_LONG, voter));
    }
    return latest;
  }

  private boolean decideOrder(long time) {
    vote.agree();
    lane.group.owner.order.decide(lane.place, time);
    state = State.AWAIT_ORDER;
    return true;
  }

  private boolean beginLaunch() {
    boolean sends = vote.place() == 0;
    NcclPlan plan =
        call.operation().isPointToPoint()
            ? NcclPlanner.message(sends ? call.in() : call.out(), sends)
            : lane.group.planner.collective(call, Objects.requireNonNull(agreed).aligned());
    NcclCommunicator communicator = communicator();
    communicator.reserveScratch(plan.scratchBytes());
    steps = plan.steps();
    state = State.LAUNCH;
    owner.holdBackUntilReady(communicator);
    markStarted();
    lane.group.owner.beforeLaunch(communicator);
    return true;
  }

  private boolean launchNext() {
    NcclCommunicator communicator = communicator();
    for (int poll = 0; ncclIsBusy && poll < POLLS; poll++) {
      ncclIsBusy = !communicator.isReady();
    }
    if (ncclIsBusy) {
      return false;
    }
    if (step == steps.size()) {
      events.end().record(communicator.stream());
      lane.group.owner.order.remove(lane.place);
      lane.noteLaunched(number, steps.size() + LAUNCHES_AROUND_STEPS);
      state = State.LAUNCHED;
      owner.noteDecided();
      return true;
    }
    if (step - stepAtMark == NcclLane.LAUNCHES_IN_FLIGHT / 2) {
      if (!communicator.tryMark()) {
        return false;
      }
      stepAtMark = step;
    }
    switch (steps.get(step++)) {
      case NcclPlan.Transfers transfers -> ncclIsBusy = !communicator.start(transfers.all());
      case NcclPlan.Fold fold -> communicator.start(fold);
    }
    return true;
  }

  private boolean stage(String reason) {
    if (state != State.NEW) {
      vote.decline();
    }
    lane.group.owner.order.remove(lane.place);
    if (!lane.isConnected() && state.compareTo(State.COMPARE_GPUS) > 0) {
      vote.refuse("NCCL could not make a communicator on some rank; see that rank's log");
    }
    String refusal = vote.refusal();
    if (refusal != null) {
      lane.release(false);
    }
    whyStaged = refusal == null ? reason : refusal;
    state = State.STAGED;
    owner.noteDecided();
    return true;
  }

  private MemorySegment begin(State phase, long recordBytes) {
    state = phase;
    return vote.begin(phase.ordinal(), recordBytes);
  }

  private NcclCommunicator communicator() {
    return lane.communicator(events.gpu());
  }
}
