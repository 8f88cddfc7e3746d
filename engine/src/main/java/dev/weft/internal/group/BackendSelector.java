package dev.weft.internal.group;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.algorithm.SliceExecutor;
import dev.weft.internal.backend.Backend;
import dev.weft.internal.backend.HostBackend;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.DeviceMemory;
import dev.weft.internal.device.NcclBackend;
import dev.weft.internal.device.StagingBackend;
import dev.weft.internal.transport.Waiter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The back ends of one call queue. It chooses among them by a call's own buffers, and reports the
 * state of the links that they share.
 */
final class BackendSelector {
  private final SliceExecutor executor;
  private final Waiter waiter;
  private final GroupNccl nccl;
  private final Backend host;

  /** Made on first use, so that a JVM without a GPU loads no class for one. */
  private volatile @Nullable NcclBackend cuda;

  BackendSelector(SliceExecutor executor, Waiter waiter, GroupNccl nccl) {
    this.executor = executor;
    this.waiter = waiter;
    this.nccl = nccl;
    host = new HostBackend(executor);
  }

  Backend select(CallArguments call) {
    return DeviceMemory.isUsedBy(call) ? cuda() : host;
  }

  /** After a failure, makes sure that no peer can write to the call's output any more. */
  void cutOffPeers() {
    executor.cutOffPeers();
  }

  List<Integer> awaitedPeers() {
    List<Integer> peers = new ArrayList<>(executor.awaitedPeers());
    NcclBackend made = cuda;
    if (made != null) {
      peers.addAll(made.awaitedPeers());
    }
    return peers;
  }

  List<LinkProgress> flows() {
    return executor.linkProgress();
  }

  private synchronized Backend cuda() {
    if (cuda == null) {
      cuda = new NcclBackend(new StagingBackend(executor, waiter), waiter, nccl);
    }
    return cuda;
  }
}
