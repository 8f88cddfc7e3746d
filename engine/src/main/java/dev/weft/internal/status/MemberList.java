package dev.weft.internal.status;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.PeerAddress;

/** Encodes the membership that a rank knows, which tells an observer whom else to ask. */
final class MemberList {
  private MemberList() {}

  static MessageEncoder encode(Membership membership, MessageEncoder out) {
    out.putLong(membership.jobId()).putLong(membership.epoch()).putInt(membership.size());
    for (int rank = 0; rank < membership.size(); rank++) {
      Member member = membership.member(rank);
      member.address().encode(out.putLong(member.id()).putInt(rank).putLong(member.admitted()));
    }
    return out.putLong(membership.self().id());
  }

  /** The result's own member is the rank that encoded it. */
  static Membership decode(MessageDecoder in) {
    return new Membership(
        in.getLong(), in.getLong(), in.getList(MemberList::decodeMember), in.getLong());
  }

  private static Member decodeMember(MessageDecoder in) {
    return new Member(in.getLong(), in.getInt(), in.getLong(), PeerAddress.decode(in));
  }
}
