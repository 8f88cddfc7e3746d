package dev.weft.internal.status;

import dev.weft.internal.config.JobSettings;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.BitSet;
import java.util.List;

/**
 * What one rank's groups are doing. All ranks in it are world ranks.
 *
 * @param groups its open groups, without failed ones that a {@code shrink()} has put behind it
 * @param calls the calls that are running in them
 * @param failure why one of these groups has failed, or empty
 * @param culprits the ranks at fault in that failure
 * @param left the peers that it saw leave in good order
 * @param broken the peers whose connection ended without a goodbye
 */
public record Activity(
    List<OpenGroup> groups,
    List<RunningCall> calls,
    String failure,
    List<Integer> culprits,
    List<Integer> left,
    List<Integer> broken) {
  /**
   * One of the rank's groups.
   *
   * @param name the same on all members
   * @param members a bit for each world rank in it
   * @param begun how many of its collectives have begun on this rank
   * @param shrinking whether this rank waits in its {@code shrink()}
   */
  public record OpenGroup(String name, BitSet members, long begun, boolean shrinking) {}

  /**
   * A call that has begun and not ended.
   *
   * @param group the name of its group
   * @param collective false for a send or a receive
   * @param sequence its number among the group's collectives, or the messages to or from its peer
   * @param text how to name it
   * @param ageNanos for how long it is known to have been running
   * @param messages a count that grows while its data moves
   * @param awaited whether a thread waits for it, which an asynchronous call need not have
   * @param peers the ranks whose links it waits on
   * @param lane the same number for the group's collectives on every rank, and one for its messages
   * @param freeLanes the lanes whose next call it does not hold up, as another thread makes that
   */
  public record RunningCall(
      String group,
      boolean collective,
      long sequence,
      String text,
      long ageNanos,
      long messages,
      boolean awaited,
      List<Integer> peers,
      long lane,
      List<Long> freeLanes) {}

  MessageEncoder encode(MessageEncoder out) {
    out.putInt(groups.size());
    for (OpenGroup group : groups) {
      out.putText(group.name).putBytes(group.members.toByteArray());
      out.putLong(group.begun).putFlag(group.shrinking);
    }
    out.putInt(calls.size());
    for (RunningCall call : calls) {
      out.putText(call.group).putFlag(call.collective).putLong(call.sequence).putText(call.text);
      out.putLong(call.ageNanos).putLong(call.messages).putFlag(call.awaited);
      out.putRanks(call.peers).putLong(call.lane).putInt(call.freeLanes.size());
      call.freeLanes.forEach(out::putLong);
    }
    return out.putText(failure).putRanks(culprits).putRanks(left).putRanks(broken);
  }

  static Activity decode(MessageDecoder in) {
    return new Activity(
        in.getList(Activity::decodeGroup),
        in.getList(Activity::decodeCall),
        in.getText(),
        in.getRanks(JobSettings.MOST_RANKS),
        in.getRanks(JobSettings.MOST_RANKS),
        in.getRanks(JobSettings.MOST_RANKS));
  }

  private static OpenGroup decodeGroup(MessageDecoder in) {
    return new OpenGroup(in.getText(), BitSet.valueOf(in.getBytes()), in.getLong(), in.getFlag());
  }

  private static RunningCall decodeCall(MessageDecoder in) {
    return new RunningCall(
        in.getText(),
        in.getFlag(),
        in.getLong(),
        in.getText(),
        in.getLong(),
        in.getLong(),
        in.getFlag(),
        in.getRanks(JobSettings.MOST_RANKS),
        in.getLong(),
        in.getList(MessageDecoder::getLong));
  }
}
