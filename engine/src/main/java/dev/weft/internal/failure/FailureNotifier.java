package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.net.MessageEncoder;
import java.util.List;

/** Tells peers what a ledger holds. It runs under the supervisor's lock. */
final class FailureNotifier {
  private final ControlPlane control;

  FailureNotifier(ControlPlane control) {
    this.control = control;
  }

  void tellContacts(MessageEncoder notice) {
    byte[] bytes = notice.toBytes();
    for (int peer : control.contacts()) {
      control.tell(peer, bytes);
    }
  }

  void tellMembers(GroupRecord record, MessageEncoder notice) {
    byte[] bytes = notice.toBytes();
    for (int peer : control.contacts()) {
      if (record.health != null && record.health.detector.isMember(peer)) {
        control.tell(peer, bytes);
      }
    }
  }

  void tellFarewell(GroupRecord record, int peer) {
    if (record.farewell != null && peer != control.rank()) {
      control.tell(
          peer,
          record.farewell.apply(peer).encode(MessageType.DEPARTED.about(record.id)).toBytes());
    }
  }

  /** Tells one peer all that it may have missed. */
  void tellNews(GroupRecord record, int peer) {
    if (peer == control.rank()) {
      return;
    }
    if (record.failure != null) {
      control.tell(peer, record.failure.encode(MessageType.FAILED.about(record.id)).toBytes());
    }
    tellFarewell(record, peer);
    List<Integer> survivors = record.acceptor == null ? null : record.acceptor.decision;
    if (survivors != null) {
      control.tell(peer, MessageType.DECIDED.about(record.id).putRanks(survivors).toBytes());
    }
  }
}
