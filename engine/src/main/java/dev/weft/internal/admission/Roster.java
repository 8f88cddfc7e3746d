package dev.weft.internal.admission;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The ranks of one epoch of an elastic job. Each epoch is a job of its own to everything that
 * numbers ranks, such as transports and dumps, so it has a job id of its own.
 *
 * @param firstJobId the job id of the first epoch, which names the job as a whole
 * @param epoch counts the job's tries at growing, from {@link Membership#FIRST_EPOCH}
 * @param ranks who has each world rank
 * @param newcomers the world ranks that were not in the epoch before
 * @param hadCutCable whether the epoch may do without RDMA, should that fail to start
 */
public record Roster(
    long firstJobId,
    long epoch,
    List<Participant> ranks,
    List<Integer> newcomers,
    boolean hadCutCable) {
  /**
   * The roster of the given members and as many newcomers as fit. Those that fill a vacant slot are
   * taken first. The ranks are in the order of their slots, so a job that is whole again has the
   * numbers that its launcher gave.
   */
  public Roster next(
      long nextEpoch,
      List<Participant> members,
      List<Participant> waiting,
      int maxSize,
      boolean cutCable) {
    Set<Integer> taken = members.stream().map(Participant::slot).collect(Collectors.toSet());
    List<Participant> admitted =
        waiting.stream()
            .sorted(Comparator.comparing(each -> each.isExtra() || taken.contains(each.slot())))
            .limit(Math.max(0, maxSize - members.size()))
            .toList();
    List<Participant> all = new ArrayList<>(members);
    all.addAll(admitted);
    all.sort(Comparator.comparingInt(Participant::slot));
    return new Roster(
        firstJobId, nextEpoch, all, admitted.stream().map(all::indexOf).toList(), cutCable);
  }

  public Membership membership(long ownId) {
    List<Member> members = new ArrayList<>();
    for (Participant each : ranks) {
      members.add(new Member(each.id(), members.size(), epoch, each.address()));
    }
    return new Membership(firstJobId + epoch - Membership.FIRST_EPOCH, epoch, members, ownId);
  }

  public List<Integer> slots() {
    return ranks.stream().map(Participant::slot).toList();
  }

  List<InetSocketAddress> addresses() {
    return ranks.stream().flatMap(each -> each.address().sockets().stream()).toList();
  }

  MessageEncoder encode(MessageEncoder out) {
    return Participant.encodeAll(ranks, out.putLong(firstJobId).putLong(epoch))
        .putRanks(newcomers)
        .putFlag(hadCutCable);
  }

  static Roster decode(MessageDecoder in) {
    long firstJobId = in.getLong();
    long epoch = in.getLong();
    List<Participant> ranks = Participant.decodeAll(in);
    return new Roster(firstJobId, epoch, ranks, in.getRanks(ranks.size()), in.getFlag());
  }
}
