package dev.weft.internal.device;

import dev.weft.internal.config.NcclSettings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** The reasons for which a group's calls are staged, whatever their buffers are. */
public final class NcclChoice {
  /**
   * What one rank of a communicator tells the others.
   *
   * @param rank what messages call it
   * @param gpu the id of its GPU, which is unique in the world
   * @param version of its NCCL
   */
  public record Participation(int rank, UUID gpu, int version) {}

  /**
   * What one rank knows of its group's links.
   *
   * @param ring whether ranks are cabled only to their neighbours
   * @param severalHosts whether the group spans hosts
   * @param encrypted whether Weft encrypts TCP between those
   * @param limitedPorts whether {@code WEFT_PORTS} is set
   * @param onLoopback whether the rank can be reached only on loopback
   */
  public record Network(
      boolean ring,
      boolean severalHosts,
      boolean encrypted,
      boolean limitedPorts,
      boolean onLoopback) {}

  private NcclChoice() {}

  /**
   * Why one rank cannot use NCCL. If nothing else is in the way, it loads and prepares the library.
   */
  public static Optional<String> obstacle(NcclSettings settings, Network network) {
    boolean free = settings.use() == NcclSettings.Use.AUTO && network.severalHosts();
    if (settings.use() == NcclSettings.Use.NEVER) {
      return Optional.of("WEFT_NCCL is 0");
    } else if (network.ring()) {
      return Optional.of("the group is cabled as a ring, and NCCL needs every pair connected");
    } else if (free && network.encrypted()) {
      return Optional.of(
          "traffic between the hosts is encrypted, and NCCL's is not; WEFT_NCCL=1 accepts that");
    } else if (free && network.limitedPorts()) {
      return Optional.of(
          "WEFT_PORTS is set, and NCCL listens on any port; WEFT_NCCL=1 accepts that");
    } else if ("1".equals(System.getenv("NCCL_COMM_BLOCKING"))) {
      return Optional.of("NCCL_COMM_BLOCKING is 1, so a failed call could not be ended; unset it");
    } else if (System.getenv("NCCL_COMM_ID") != null) {
      return Optional.of("NCCL_COMM_ID would give every communicator the same address; unset it");
    }
    return NcclLibrary.load(settings.library()).problem().or(() -> NcclInterface.prepare(network));
  }

  /** Why ranks that can each use NCCL cannot do so together. */
  public static Optional<String> conflict(List<Participation> ranks) {
    Map<UUID, Participation> byGpu = new HashMap<>();
    Participation first = ranks.getFirst();
    for (Participation each : ranks) {
      Participation earlier = byGpu.putIfAbsent(each.gpu(), each);
      if (earlier != null) {
        return Optional.of(
            "ranks %d and %d use the same GPU, which NCCL refuses"
                .formatted(earlier.rank(), each.rank()));
      } else if (each.version() != first.version()) {
        return Optional.of(
            "rank %d has NCCL %s, but rank %d has %s"
                .formatted(
                    first.rank(),
                    NcclLibrary.versionText(first.version()),
                    each.rank(),
                    NcclLibrary.versionText(each.version())));
      }
    }
    return Optional.empty();
  }
}
