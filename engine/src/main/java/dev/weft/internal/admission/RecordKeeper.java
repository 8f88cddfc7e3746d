package dev.weft.internal.admission;

import dev.weft.WeftException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.LocalProcessProbe;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.Topic;
import dev.weft.internal.rendezvous.GroupPosition;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one process's {@link MemberRecord} up to date. A job that never has an extra rank writes
 * none. Only the write before an admission is needed for safety. The others spare a later start
 * from waiting for ranks that are long gone.
 */
public final class RecordKeeper {
  /** An extra rank's last record, since no restarted rank may ever run on its host. */
  private static final Topic LAST_RECORD = new Topic("last record", 0);

  /** How many of the launcher's ranks keep it. One is enough, if it leaves in good order. */
  private static final int COLLECTORS = 3;

  private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  private final RecordFolder folder;
  private @Nullable MemberRecord record;
  private List<Participant> members = List.of();
  private boolean isOnDisk;

  public RecordKeeper(MemberAddresses sources) {
    folder = sources.records();
  }

  /** This process has a new id, and nobody has heard of that yet. */
  public synchronized void begin(long job, Participant self) {
    byte[] process = LocalProcessProbe.describeSelf();
    members = List.of();
    isOnDisk = false;
    update(new MemberRecord(job, self, process, GroupPosition.NONE, List.of(), false));
  }

  /**
   * For a member that is about to help set an epoch up. It may be killed before it learns that the
   * epoch was chosen, so the extra ranks among the newcomers are on record first.
   *
   * @throws WeftException if they cannot be
   */
  public synchronized void prepareFor(Roster next) {
    MemberRecord current = Objects.requireNonNull(record);
    List<Participant> extras = extrasOf(next.ranks());
    if (current.extras().containsAll(extras) || !folder.keeps(current.self())) {
      return;
    }
    MemberRecord ahead = current.with(current.group(), extras);
    try {
      folder.write(ahead, true);
      isOnDisk = true;
    } catch (IOException e) {
      // An extra rank with no file is never taken for ended, but one with an old file would be.
      if (isOnDisk || !current.self().isExtra()) {
        throw new WeftException(
            "a newcomer with no rank must be on record, but " + cannotWrite(e), List.of());
      }
    }
    record = ahead;
  }

  /** The members have agreed on a group that this process is in. */
  public synchronized void entered(GroupPosition group, List<Participant> groupMembers) {
    MemberRecord current = Objects.requireNonNull(record);
    members = groupMembers;
    if (!current.isOut()
        && update(current.with(group, extrasOf(members)))
        && group.epoch() > current.group().epoch()) {
      deleteOutdated(current, group);
    }
  }

  /** This process will be in no later group under its present id. */
  public synchronized void withdraw() {
    if (record != null && !record.isOut()) {
      update(record.out());
    }
  }

  /**
   * The same for a member, which also passes its last record on, or collects those of others.
   *
   * @param mayLinger whether to wait a moment for extra ranks that may be about to leave too
   */
  public synchronized void leave(ControlPlane control, Roster roster, boolean mayLinger) {
    withdraw();
    MemberRecord last = Objects.requireNonNull(record);
    List<Participant> collectors =
        members.stream().filter(each -> !each.isExtra()).limit(COLLECTORS).toList();
    if (last.self().isExtra()) {
      for (Participant collector : collectors) {
        control.post(roster.ranks().indexOf(collector), LAST_RECORD, last.encode());
      }
    } else if (isOnDisk && collectors.contains(last.self())) {
      long deadline = System.nanoTime() + (mayLinger ? LINGER_NANOS : 0);
      for (Participant extra : extrasOf(members)) {
        if (!folder.has(last.job(), extra)) {
          collect(control, roster.ranks().indexOf(extra), deadline);
        }
      }
    }
  }

  private void collect(ControlPlane control, int peer, long deadline) {
    while (true) {
      // Read first: whatever the peer sent before it went has then arrived.
      boolean mayCome = control.peerState(peer) == PeerState.PRESENT;
      byte[] theirs = control.take(peer, LAST_RECORD);
      if (theirs != null) {
        save(MemberRecord.decode(theirs));
        return;
      } else if (!mayCome
          || System.nanoTime() - deadline >= 0
          || Thread.currentThread().isInterrupted()) {
        return;
      }
      LockSupport.parkNanos(NAP_NANOS);
    }
  }

  /** Returns whether the record was written. */
  private boolean update(MemberRecord next) {
    record = next;
    boolean matters = isOnDisk || next.self().isExtra() || !next.extras().isEmpty();
    boolean written = matters && folder.keeps(next.self()) && save(next);
    isOnDisk |= written;
    return written;
  }

  private boolean save(MemberRecord any) {
    try {
      folder.write(any, false);
      return true;
    } catch (IOException e) {
      EventLoop.log(
          Level.WARNING, "Weft may not know later that this job has ended: " + cannotWrite(e));
      return false;
    }
  }

  /** A restarted rank finds the job by a launched rank's record, so only another replaces that. */
  private void deleteOutdated(MemberRecord own, GroupPosition group) {
    try {
      for (MemberRecord other : folder.read(own.job())) {
        if (other.isOut()
            && group.isAfter(other.group())
            && !members.contains(other.self())
            && (other.self().isExtra() || !own.self().isExtra())) {
          folder.delete(other);
        }
      }
      folder.deleteOldExtras();
    } catch (IOException e) {
      // They do no harm, and the next job deletes them.
    }
  }

  private String cannotWrite(IOException cause) {
    return (folder + " cannot be written (" + AtomicFiles.explain(cause) + "); ")
        + ("set " + MembersFile.VARIABLE + " to a file in a folder that can");
  }

  private static List<Participant> extrasOf(List<Participant> all) {
    return all.stream().filter(Participant::isExtra).toList();
  }
}
