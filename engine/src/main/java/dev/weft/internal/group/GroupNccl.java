package dev.weft.internal.group;

import dev.weft.internal.config.NcclSettings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.device.NcclChoice;
import dev.weft.internal.device.NcclGroup;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.vote.GroupVotes;
import dev.weft.internal.vote.Vote;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Joins a group to NCCL. Every group answers peers that wait for its vote, but nothing of NCCL's is
 * loaded before the group's first call on device memory.
 */
final class GroupNccl implements GroupVotes.Queues, Supplier<NcclGroup> {
  private final GroupContext context;
  private final GroupVotes votes;
  private @Nullable CallQueue collectives;
  private @Nullable PointToPointQueues messages;
  private volatile @Nullable NcclGroup nccl;

  GroupNccl(GroupContext context) {
    this.context = context;
    List<Integer> members = context.id.members();
    int rank = context.topology.rank();
    votes = new GroupVotes(context.rank.votes, context.id.id(), members, rank, this);
    if (context.rank.ncclSettings.use() == NcclSettings.Use.NEVER) {
      votes.refuse("on rank " + members.get(rank) + ", WEFT_NCCL is 0");
    }
  }

  /** Starts to answer for the group's queues. */
  void open(CallQueue collectives, PointToPointQueues messages) {
    this.collectives = collectives;
    this.messages = messages;
    votes.open();
  }

  @Override
  public NcclGroup get() {
    NcclGroup made = nccl;
    return made == null ? make() : made;
  }

  /** Lets go of the communicators once the group's calls have ended, without waiting. */
  void release() {
    NcclGroup made = nccl;
    if (made != null) {
      made.release(context.health.failureCause() == null);
    }
  }

  void close() {
    votes.close();
  }

  @Override
  public long lane(int index) {
    return context.id.voteLane(index);
  }

  @Override
  public Link open(Lane lane, int worldPeer) {
    return context.transportTo(worldPeer).open(lane, worldPeer);
  }

  @Override
  public long begun(int sender, int receiver) {
    return sender == Vote.NOBODY
        ? Objects.requireNonNull(collectives).begun()
        : Objects.requireNonNull(messages).begun(sender, receiver);
  }

  @Override
  public boolean hasLeft(int worldPeer) {
    return context.health.hasLeft(worldPeer);
  }

  private synchronized NcclGroup make() {
    if (nccl == null) {
      RankContext rank = context.rank;
      nccl =
          new NcclGroup(
              rank.nccl(),
              votes,
              context.topology.rank(),
              context.id.members(),
              rank.ncclSettings,
              network(rank, context.id.members(), context.topology.isRing()),
              rank.reproducible);
    }
    return nccl;
  }

  static NcclChoice.Network network(RankContext rank, List<Integer> members, boolean ring) {
    ControlPlane control = rank.control;
    List<Integer> remote =
        members.stream().filter(member -> !rank.hosts.together(control.rank(), member)).toList();
    return new NcclChoice.Network(
        ring,
        !remote.isEmpty(),
        remote.stream().anyMatch(control::wantsEncryptionWith),
        control.settings().address().ports() != null,
        control.isOnLoopback());
  }
}
