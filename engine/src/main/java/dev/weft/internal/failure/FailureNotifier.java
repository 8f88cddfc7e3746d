package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.shrink.AgreementMessage;
import dev.weft.internal.shrink.Successor;
import java.util.List;
import java.util.Map;

/** Tells peers what a group's record holds. It runs under the coordinator's lock. */
final class FailureNotifier {
  private final ControlPlane control;

  private final GroupRecords records;

  /** Whether some record has news that there was no memory to pass on. */
  private boolean backlog;

  FailureNotifier(ControlPlane control, GroupRecords records) {
    this.control = control;
    this.records = records;
  }

  /** Passes on a record's news, now or once there is memory for it. */
  void publish(GroupRecord record) {
    try {
      if (record.failure != null && !record.failureTold) {
        tellContacts(record.failure.encode(MessageType.FAILED.about(record.id)));
        record.failureTold = true;
        record.abortTold = record.failure.kind() == Failure.Kind.ABORT;
      }
      if (record.abort != null && !record.abortTold) {
        tellContacts(record.abort.encode(MessageType.FAILED.about(record.id)));
        record.abortTold = true;
      }
      Successor decision = record.successor();
      if (decision != null && !record.decisionTold) {
        tellMembers(record, new AgreementMessage.Decided(decision));
        record.decisionTold = true;
      }
      if (record.gaveUpShrink && !record.successorTold) {
        leaveSuccessor(record);
        // This rank may end before it learns the decision, or have new contacts by then.
        record.successorTold = decision != null;
      }
    } catch (RuntimeException | Error e) {
      if (!HeapReserve.isOutOfMemory(e)) {
        throw e;
      }
      backlog = true;
    }
  }

  /** Returns whether all news is out. A goodbye must not overtake it: that proves there is none. */
  boolean publishBacklog() {
    if (backlog) {
      List<GroupRecord> all = records.all();
      backlog = false;
      for (int i = 0; i < all.size(); i++) {
        publish(all.get(i));
      }
    }
    return !backlog;
  }

  /** The others must not wait in the new group for a rank that gave up before it got there. */
  private void leaveSuccessor(GroupRecord record) {
    GroupRecord successor = records.of(GroupId.shrunkId(record.id));
    successor.farewell =
        new Farewell(Departure.Manner.CLOSED, 0, Map.of(), Map.of(), Map.of(), record.shrinkError);
    for (int peer : control.knownPeers()) {
      tellFarewell(successor, peer);
    }
  }

  void tell(GroupRecord record, int peer, AgreementMessage message) {
    control.tell(peer, message.encode(MessageType.AGREEMENT.about(record.id)).toBytes());
  }

  void tellContacts(MessageEncoder message) {
    byte[] bytes = message.toBytes();
    for (int peer : control.knownPeers()) {
      control.tell(peer, bytes);
    }
  }

  void tellMembers(GroupRecord record, AgreementMessage message) {
    for (int peer : control.knownPeers()) {
      if (record.health != null && record.health.detector.isMember(peer)) {
        tell(record, peer, message);
      }
    }
  }

  /** Any decision of those ranks goes first, or their end would prove that there was none. */
  void tellWitnessed(GroupRecord record, int peer, List<Integer> ended) {
    tellNews(record, peer);
    control.tell(peer, MessageType.WITNESSED.about(record.id).putRanks(ended).toBytes());
  }

  void tellFarewell(GroupRecord record, int peer) {
    if (record.farewell != null && peer != control.rank()) {
      control.tell(
          peer, record.farewell.to(peer).encode(MessageType.DEPARTED.about(record.id)).toBytes());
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
    Successor decision = record.successor();
    if (decision != null) {
      tell(record, peer, new AgreementMessage.Decided(decision));
    }
  }
}
