package dev.weft.internal.admission;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.rendezvous.PeerAddress;
import java.util.ArrayList;
import java.util.List;

/**
 * A member or a newcomer, as it describes itself in every epoch.
 *
 * @param id its id as a member
 * @param slot the rank that its launcher gave it, or {@link #NO_SLOT}
 * @param address where a peer on any host reaches it
 */
public record Participant(long id, int slot, PeerAddress address) {
  /** Sorts after every rank. */
  public static final int NO_SLOT = Integer.MAX_VALUE;

  /** Whether it was added to the job, with no rank from a launcher. */
  public boolean isExtra() {
    return slot == NO_SLOT;
  }

  public MessageEncoder encode(MessageEncoder out) {
    return address.encode(out.putLong(id).putInt(slot));
  }

  public static Participant decode(MessageDecoder in) {
    return new Participant(in.getLong(), in.getInt(), PeerAddress.decode(in));
  }

  public static MessageEncoder encodeAll(List<Participant> all, MessageEncoder out) {
    out.putInt(all.size());
    all.forEach(each -> each.encode(out));
    return out;
  }

  public static List<Participant> decodeAll(MessageDecoder in) {
    List<Participant> all = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      all.add(decode(in));
    }
    return all;
  }
}
