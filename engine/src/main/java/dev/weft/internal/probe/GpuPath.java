package dev.weft.internal.probe;

import dev.weft.cuda.CudaDevice;
import dev.weft.cuda.CudaException;
import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.device.DriverCalls;
import dev.weft.internal.device.NcclChoice;
import dev.weft.internal.device.NcclChoice.Participation;
import dev.weft.internal.device.NcclLibrary;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * The path that a collective would take if it had device memory on every rank, and the ranks of a
 * host took its GPUs in turn.
 *
 * @param anyGpu whether any rank has a GPU
 * @param whyStaged what keeps the call from NCCL, if anything does
 */
public record GpuPath(boolean anyGpu, Optional<String> whyStaged) {
  /** What one rank tells the others: its GPU's id, its obstacle and its version of NCCL. */
  static List<String> ofRank(NcclSettings settings, NcclChoice.Network network, int localRank) {
    int gpus = CudaDevice.count();
    if (gpus == 0) {
      return List.of("", "there is no GPU", "0");
    }
    UUID gpu = new DriverCalls(CudaException::new).uuid(localRank % gpus);
    Optional<String> obstacle = NcclChoice.obstacle(settings, network);
    int version = obstacle.isEmpty() ? NcclLibrary.load(settings.library()).version() : 0;
    return List.of(gpu.toString(), obstacle.orElse(""), Integer.toString(version));
  }

  static GpuPath of(List<List<String>> byRank) {
    boolean anyGpu = byRank.stream().anyMatch(texts -> !texts.getFirst().isEmpty());
    List<Participation> ranks = new ArrayList<>();
    for (List<String> texts : byRank) {
      int rank = ranks.size();
      if (!texts.get(1).isEmpty()) {
        return new GpuPath(anyGpu, Optional.of("on rank " + rank + ", " + texts.get(1)));
      }
      ranks.add(
          new Participation(rank, UUID.fromString(texts.get(0)), Integer.parseInt(texts.get(2))));
    }
    return new GpuPath(true, NcclChoice.conflict(ranks));
  }
}
