package dev.weft.internal.admission;

import dev.weft.internal.control.LocalProcessProbe;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.rendezvous.GroupPosition;
import java.util.List;

/**
 * What one member or newcomer knows of its job's <em>extra ranks</em>, to which no launcher gave a
 * rank. Only they could keep the job going after all the launcher's ranks have been restarted.
 *
 * @param job the id with which the job began
 * @param process lets its own host's kernel tell whether it has ended
 * @param group the last group that it was in
 * @param extras the extra ranks of that group, and those that the group may be admitting
 * @param isOut whether it has promised to be in no later group
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
record MemberRecord(
    long job,
    Participant self,
    byte[] process,
    GroupPosition group,
    List<Participant> extras,
    boolean isOut) {
  private static final int FORMAT = 1;

  MemberRecord with(GroupPosition nextGroup, List<Participant> nextExtras) {
    return new MemberRecord(job, self, process, nextGroup, nextExtras, isOut);
  }

  MemberRecord out() {
    return new MemberRecord(job, self, process, group, extras, true);
  }

  byte[] encode() {
    MessageEncoder out = self.encode(new MessageEncoder().putByte(FORMAT).putLong(job));
    return Participant.encodeAll(extras, group.encode(out.putBytes(process)))
        .putFlag(isOut)
        .toBytes();
  }

  static MemberRecord decode(byte[] bytes) {
    MessageDecoder in = new MessageDecoder(bytes);
    if (in.getByte() != FORMAT) {
      throw new MessageDecoder.MalformedException("it is no record of this release");
    }
    return new MemberRecord(
        in.getLong(),
        Participant.decode(in),
        in.getBytes(),
        GroupPosition.decode(in),
        Participant.decodeAll(in),
        in.getFlag());
  }

  /** Whether this host's kernel shows that its process has ended. */
  boolean hasEnded() {
    return LocalProcessProbe.hasEndedHere(process, self.address());
  }
}
