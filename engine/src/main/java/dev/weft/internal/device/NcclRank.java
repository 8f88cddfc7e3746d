package dev.weft.internal.device;

import dev.weft.internal.os.UninterruptibleWait;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** What all the NCCL communicators of one rank share. */
public final class NcclRank {
  final LaunchOrder order = new LaunchOrder();
  private final AtomicInteger inUse = new AtomicInteger();
  private final Set<NcclCommunicator> releasing = ConcurrentHashMap.newKeySet();

  /** Whether NCCL itself keeps its kernels in the order of their launches. */
  private final boolean implicitOrder = "1".equals(System.getenv("NCCL_LAUNCH_ORDER_IMPLICIT"));

  private volatile @Nullable NcclCommunicator lastLaunched;

  NcclCommunicator newCommunicator(Gpu gpu) {
    NcclCommunicator communicator = new NcclCommunicator(gpu.retainContext());
    inUse.incrementAndGet();
    return communicator;
  }

  /** Whether launches need an agreed order. */
  boolean hasSeveralCommunicators() {
    return inUse.get() > 1;
  }

  /** Makes the GPU run the communicators' kernels one after another, as NCCL's manual demands. */
  void beforeLaunch(NcclCommunicator communicator) {
    NcclCommunicator previous = lastLaunched;
    if (previous != communicator) {
      lastLaunched = communicator;
      if (previous != null && !implicitOrder) {
        previous.holdBack(communicator.context(), communicator.stream());
      }
    }
  }

  void release(NcclCommunicator communicator, boolean inGoodOrder) {
    inUse.decrementAndGet();
    communicator.release(inGoodOrder);
    releasing.removeIf(earlier -> earlier.released().isDone());
    releasing.add(communicator);
  }

  /** Waits, for a bounded time, until NCCL has sent what it holds and has freed everything. */
  public void close() {
    long deadline = System.nanoTime() + NcclCommunicator.RELEASE_NANOS;
    for (NcclCommunicator communicator : releasing) {
      UninterruptibleWait.await(communicator.released(), deadline - System.nanoTime());
    }
  }
}
