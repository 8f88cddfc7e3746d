package dev.weft.runtime.failure;

import dev.weft.bootstrap.Encoder;
import dev.weft.bootstrap.Job;
import java.util.List;

/** Tells peers what a ledger holds. It runs under the supervisor's lock. */
final class Announcer {
  private final Job job;

  Announcer(Job job) {
    this.job = job;
  }

  void tellContacts(Encoder notice) {
    byte[] bytes = notice.toBytes();
    for (int peer : job.contacts()) {
      job.tell(peer, bytes);
    }
  }

  void tellMembers(Ledger ledger, Encoder notice) {
    byte[] bytes = notice.toBytes();
    for (int peer : job.contacts()) {
      if (ledger.watch != null && ledger.watch.patrol.isMember(peer)) {
        job.tell(peer, bytes);
      }
    }
  }

  void tellFarewell(Ledger ledger, int peer) {
    if (ledger.farewell != null && peer != job.rank()) {
      job.tell(
          peer, ledger.farewell.apply(peer).encode(Notice.DEPARTED.about(ledger.id)).toBytes());
    }
  }

  /** Tells one peer all that it may have missed. */
  void tellNews(Ledger ledger, int peer) {
    if (peer == job.rank()) {
      return;
    }
    if (ledger.failure != null) {
      job.tell(peer, ledger.failure.encode(Notice.FAILED.about(ledger.id)).toBytes());
    }
    tellFarewell(ledger, peer);
    List<Integer> survivors = ledger.voter == null ? null : ledger.voter.decision;
    if (survivors != null) {
      job.tell(peer, Notice.DECIDED.about(ledger.id).putRanks(survivors).toBytes());
    }
  }
}
