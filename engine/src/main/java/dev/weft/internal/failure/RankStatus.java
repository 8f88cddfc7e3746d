package dev.weft.internal.failure;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rank's answer to a query about one group. All ranks in it are world ranks.
 *
 * @param completed how many of the group's collectives it has completed
 * @param signature what it called as the collective in question, if it got there
 * @param waits its running calls, in every group
 * @param flows its traffic in the group's collectives
 * @param messages its point-to-point traffic in the group
 * @param sentLabels the labels of its latest messages to the rank that asks
 * @param pausedNanos the length of a recent pause of its process, or 0
 * @param cause a failure of another group that it has not got past, if any
 */
record RankStatus(
    long completed,
    @Nullable CallSignature signature,
    List<Wait> waits,
    List<LinkProgress> flows,
    List<LinkProgress> messages,
    List<CallLabel> sentLabels,
    long pausedNanos,
    @Nullable Failure cause) {

  /** The status of a rank that has no point-to-point traffic in the group. */
  RankStatus(
      long completed,
      @Nullable CallSignature signature,
      List<Wait> waits,
      List<LinkProgress> flows,
      long pausedNanos,
      @Nullable Failure cause) {
    this(completed, signature, waits, flows, List.of(), List.of(), pausedNanos, cause);
  }

  /**
   * A running call.
   *
   * @param group its group
   * @param sequence its number if it is a collective, or else 0
   * @param call how to name it
   * @param ageNanos for how long it is known to have been running, or -1 if it has just begun
   * @param peers whom it waits for
   * @param freeLanes the lanes whose next call it does not hold up, as another thread makes that
   */
  record Wait(
      long group,
      long sequence,
      String call,
      long ageNanos,
      List<Integer> peers,
      List<Long> freeLanes) {
    long lane() {
      return GroupId.lane(group, sequence == 0);
    }
  }

  MessageEncoder encode(MessageEncoder out) {
    out.putLong(completed).putFlag(signature != null);
    if (signature != null) {
      out.putLong(signature.stamp()).putLong(signature.extent());
      LabelCodec.encode(signature.label(), out);
    }
    out.putInt(waits.size());
    for (Wait wait : waits) {
      out.putLong(wait.group).putLong(wait.sequence).putText(wait.call);
      out.putLong(wait.ageNanos).putRanks(wait.peers).putInt(wait.freeLanes.size());
      wait.freeLanes.forEach(out::putLong);
    }
    encodeFlows(flows, out);
    encodeFlows(messages, out);
    LabelCodec.encodeAll(sentLabels, out);
    return Failure.encodeOptional(cause, out.putLong(pausedNanos));
  }

  private static void encodeFlows(List<LinkProgress> flows, MessageEncoder out) {
    out.putInt(flows.size());
    for (LinkProgress flow : flows) {
      out.putInt(flow.peer()).putLong(flow.posted()).putLong(flow.received());
      out.putFlag(flow.receiving());
    }
  }

  static RankStatus decode(MessageDecoder in, int worldSize) {
    long completed = in.getLong();
    CallSignature signature =
        in.getFlag() ? new CallSignature(in.getLong(), in.getLong(), LabelCodec.decode(in)) : null;
    List<Wait> waits = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      waits.add(
          new Wait(
              in.getLong(),
              in.getLong(),
              in.getText(),
              in.getLong(),
              in.getRanks(worldSize),
              in.getList(MessageDecoder::getLong)));
    }
    return new RankStatus(
        completed,
        signature,
        waits,
        decodeFlows(in, worldSize),
        decodeFlows(in, worldSize),
        LabelCodec.decodeAll(in),
        in.getLong(),
        Failure.decodeOptional(in, worldSize));
  }

  private static List<LinkProgress> decodeFlows(MessageDecoder in, int worldSize) {
    List<LinkProgress> flows = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      flows.add(new LinkProgress(in.getBelow(worldSize), in.getLong(), in.getLong(), in.getFlag()));
    }
    return flows;
  }
}
