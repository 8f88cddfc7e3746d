package dev.weft.internal.device;

import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.vote.GroupVotes;
import dev.weft.internal.vote.Vote;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One rank's use of NCCL in one group. It is made at the group's first call on device memory. */
public final class NcclGroup {
  final NcclRank owner;
  final int rank;
  final List<Integer> worldRanks;
  final NcclPlanner planner;
  final boolean required;
  final int version;

  /** Why this rank stages every call of the group, or null if it can use NCCL. */
  final @Nullable String obstacle;

  private final GroupVotes votes;
  private final Map<Vote, NcclLane> lanes = new ConcurrentHashMap<>();

  public NcclGroup(
      NcclRank owner,
      GroupVotes votes,
      int rank,
      List<Integer> worldRanks,
      NcclSettings settings,
      NcclChoice.Network network,
      boolean reproducible) {
    this.owner = owner;
    this.votes = votes;
    this.rank = rank;
    this.worldRanks = worldRanks;
    planner = new NcclPlanner(rank, worldRanks.size(), network.severalHosts() && !reproducible);
    required = settings.use() == NcclSettings.Use.ALWAYS;
    obstacle =
        NcclChoice.obstacle(settings, network)
            .map(reason -> "on rank " + worldRanks.get(rank) + ", " + reason)
            .orElse(null);
    version = obstacle == null ? NcclLibrary.load(settings.library()).version() : 0;
    if (obstacle != null) {
      votes.refuse(obstacle);
    }
  }

  /** The lane of the messages between two ranks, or with {@link Vote#NOBODY} of the collectives. */
  NcclLane lane(int sender, int receiver, Gpu gpu) {
    return lanes.computeIfAbsent(
        votes.on(sender, receiver), vote -> new NcclLane(this, vote, gpu.ordinal()));
  }

  /** Starts to free the communicators, without waiting. No call may be running or follow. */
  public void release(boolean inGoodOrder) {
    lanes.values().forEach(lane -> lane.release(inGoodOrder));
  }
}
