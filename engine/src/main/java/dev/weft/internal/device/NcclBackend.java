package dev.weft.internal.device;

import dev.weft.internal.backend.Backend;
import dev.weft.internal.backend.BackendCall;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.DeviceMemory;
import dev.weft.internal.transport.Waiter;
import dev.weft.internal.vote.Vote;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Offers one queue's calls on device memory to NCCL, and leaves all other calls on CUDA memory to
 * the {@link StagingBackend}. NCCL runs a call only if every rank has offered it, so a rank may
 * stage any call for reasons of its own.
 */
public final class NcclBackend implements Backend {
  private final StagingBackend staging;
  private final Waiter waiter;
  private final Supplier<NcclGroup> group;
  private volatile @Nullable NcclCall running;

  public NcclBackend(StagingBackend staging, Waiter waiter, Supplier<NcclGroup> group) {
    this.staging = staging;
    this.waiter = waiter;
    this.group = group;
  }

  @Override
  public BackendCall accept(CallArguments call) {
    StagedCall staged = staging.stage(call);
    try {
      return staged.holdsDeviceMemory() ? offerOrStage(call, staged) : staged;
    } catch (RuntimeException e) {
      staged.failInTurn(e);
      return staged;
    }
  }

  /** The group ranks that a running call waits for, outside the staged path. */
  public List<Integer> awaitedPeers() {
    NcclCall call = running;
    return call == null ? List.of() : call.awaitedPeers();
  }

  void noteRunning(@Nullable NcclCall call) {
    running = call;
  }

  static RuntimeException refusal(String reason) {
    return new UnsupportedOperationException(
        "WEFT_NCCL is 1, but NCCL cannot run this call: "
            + reason
            + ". With WEFT_NCCL=auto, such a call is staged through the host");
  }

  private BackendCall offerOrStage(CallArguments call, StagedCall staged) {
    NcclGroup nccl = group.get();
    Gpu gpu = staged.first().gpu();
    if (call.operation().isPointToPoint() && call.root() == nccl.rank) {
      gpu.notePath(Gpu.STAGED_PATH + "the rank sends to itself");
      return staged;
    }
    String reason = nccl.obstacle;
    if (reason == null && !(staged.isOnOneGpu() && isAllDeviceMemory(call))) {
      reason = "the buffers of this rank are not all device memory on one GPU";
    }
    List<NcclLane> lanes = reason == null ? lanes(nccl, call, gpu) : List.of();
    for (NcclLane lane : lanes) {
      if (lane.vote.refusal() != null) {
        reason = lane.vote.refusal();
      } else if (lane.ordinal != gpu.ordinal()) {
        reason = "this rank has used GPU " + lane.ordinal + " for the group's calls before";
      }
    }
    if (reason == null) {
      return new NcclCall(this, call, staged, lanes, waiter);
    }
    gpu.notePath(Gpu.STAGED_PATH + reason);
    if (nccl.required) {
      throw refusal(reason);
    }
    return staged;
  }

  private static List<NcclLane> lanes(NcclGroup nccl, CallArguments call, Gpu gpu) {
    return switch (call.operation()) {
      case SEND -> List.of(nccl.lane(nccl.rank, call.root(), gpu));
      case RECV -> List.of(nccl.lane(call.source(), nccl.rank, gpu));
      case SEND_RECV ->
          List.of(nccl.lane(nccl.rank, call.root(), gpu), nccl.lane(call.source(), nccl.rank, gpu));
      default -> List.of(nccl.lane(Vote.NOBODY, Vote.NOBODY, gpu));
    };
  }

  private static boolean isAllDeviceMemory(CallArguments call) {
    boolean all = isDeviceMemory(call.in()) && isDeviceMemory(call.out());
    for (int i = 0; all && i < call.bucketBuffers(); i++) {
      all = isDeviceMemory(call.bucketBuffer(i));
    }
    return all;
  }

  private static boolean isDeviceMemory(MemorySegment buffer) {
    return buffer.byteSize() == 0 || DeviceMemory.isDeviceOnly(buffer);
  }
}
