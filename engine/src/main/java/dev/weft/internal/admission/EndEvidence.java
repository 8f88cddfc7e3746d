package dev.weft.internal.admission;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.rendezvous.GroupPosition;
import java.io.IOException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * What the records of any number of hosts say about the end of one job. Its groups form one line,
 * so the job is over if every extra rank of the latest group on record is out. Had one of them gone
 * on to a later group with new members, its own last record would say so.
 */
final class EndEvidence {
  private final Set<Participant> extras = new LinkedHashSet<>();
  private final Set<Long> out = new HashSet<>();
  private GroupPosition latest = GroupPosition.NONE;

  /** What this host knows. */
  static EndEvidence of(RecordFolder folder, long job) throws IOException {
    EndEvidence evidence = new EndEvidence();
    folder.read(job).forEach(evidence::add);
    return evidence;
  }

  void add(MemberRecord record) {
    add(record.group(), record.extras());
    if (record.isOut()) {
      out.add(record.self().id());
    }
  }

  /** Adds what {@link #encode} wrote. */
  void add(MessageDecoder in) {
    add(GroupPosition.decode(in), Participant.decodeAll(in));
    out.addAll(in.getList(MessageDecoder::getLong));
  }

  private void add(GroupPosition group, List<Participant> itsExtras) {
    if (group.isAfter(latest)) {
      latest = group;
      extras.clear();
    }
    if (group.equals(latest)) {
      extras.addAll(itsExtras);
    }
  }

  MessageEncoder encode(MessageEncoder to) {
    Participant.encodeAll(List.copyOf(extras), latest.encode(to)).putInt(out.size());
    out.forEach(to::putLong);
    return to;
  }

  /** The ranks that may be keeping the job going. */
  List<Participant> unaccounted() {
    return extras.stream().filter(each -> !out.contains(each.id())).toList();
  }
}
