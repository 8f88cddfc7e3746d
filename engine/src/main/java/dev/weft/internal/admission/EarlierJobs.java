package dev.weft.internal.admission;

import dev.weft.PeerLostException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.rendezvous.RunningJobWatch;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Keeps the ranks of a job that has just formed from going on until they have {@link EndEvidence}
 * for every earlier job of their launch. What the network says of a port is no evidence, since a
 * firewall can say the same. The ranks pool what they know, so all come to one result.
 */
public final class EarlierJobs {
  private static final long ROUND_MILLIS = 200;
  private static final long WARN_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int MOST_SHOWN = 8;

  private final ControlPlane control;
  private final MemberAddresses sources;
  private final RecordFolder folder;
  private final RunningJobWatch watch;
  private final long deadline;

  /** What all ranks have said in one round. */
  private static final class Round {
    final Set<String> files = new TreeSet<>();
    boolean hasFoundMember;
    boolean isTimeUp;
  }

  public EarlierJobs(
      ControlPlane control, MemberAddresses sources, RunningJobWatch watch, long deadline) {
    this.control = control;
    this.sources = sources;
    this.watch = watch;
    this.deadline = deadline;
    folder = sources.records();
  }

  /**
   * Every rank calls it.
   *
   * @throws PeerLostException if a member of an earlier job answers one of the ranks
   * @throws WeftTimeoutException if there is still no evidence at a rank's deadline
   */
  public void awaitEnd() throws IOException, InterruptedException {
    Set<Long> own = folder.earlierJobs();
    MessageEncoder out = new MessageEncoder().putInt(own.size());
    own.forEach(out::putLong);
    Set<Long> jobs = new TreeSet<>();
    for (byte[] theirs : control.allGather(out.toBytes())) {
      jobs.addAll(new MessageDecoder(theirs).getList(MessageDecoder::getLong));
    }
    for (long job : jobs) {
      awaitEnd(job);
      folder.deleteAll(job);
    }
  }

  private void awaitEnd(long job) throws IOException, InterruptedException {
    EndEvidence evidence = new EndEvidence();
    long start = System.nanoTime();
    try (EvidenceRequests requests =
        new EvidenceRequests(Objects.requireNonNull(control.port()), job)) {
      for (boolean warned = false; ; Thread.sleep(ROUND_MILLIS)) {
        requests.drainTo(evidence);
        Round round = pool(job, evidence);
        List<Participant> unaccounted = evidence.unaccounted();
        // With no file left, the user has said that the job is over.
        if (unaccounted.isEmpty() || round.files.isEmpty()) {
          return;
        }
        sources.learn(job, unaccounted);
        if (round.hasFoundMember) {
          throw new PeerLostException("an earlier job is still running", List.of());
        } else if (round.isTimeUp) {
          String limit = MessageFormats.time(control.joinTimeout());
          throw new WeftTimeoutException(
              "no new job was started within " + limit + ", since " + doubt(unaccounted, round),
              List.of());
        } else if (!warned && System.nanoTime() - start > WARN_NANOS) {
          EventLoop.log(
              Level.WARNING, "Weft starts no new job, since " + doubt(unaccounted, round));
          warned = true;
        }
      }
    }
  }

  /** Afterwards all ranks have the same evidence. */
  private Round pool(long job, EndEvidence evidence) throws IOException {
    folder.read(job).forEach(evidence::add);
    MessageEncoder own =
        new MessageEncoder()
            .putText(folder.earlierJobs().contains(job) ? folder.show(job) : "")
            .putFlag(watch.hasFoundMember())
            .putFlag(System.nanoTime() - deadline > 0);
    Round round = new Round();
    for (byte[] theirs : control.allGather(evidence.encode(own).toBytes())) {
      MessageDecoder in = new MessageDecoder(theirs);
      round.files.add(in.getText());
      round.hasFoundMember |= in.getFlag();
      round.isTimeUp |= in.getFlag();
      evidence.add(in);
    }
    round.files.remove("");
    return round;
  }

  private static String doubt(List<Participant> unaccounted, Round round) {
    List<String> addresses =
        unaccounted.stream().map(each -> LocalAddresses.show(each.address().socket())).toList();
    return ("an earlier one may still be running at " + list(addresses) + ", where it had added")
        + " ranks that cannot be reached and are not known to have ended. If they have, give all"
        + (" ranks a new WEFT_ATTEMPT, or delete " + list(round.files));
  }

  private static String list(Collection<String> items) {
    return items.stream().limit(MOST_SHOWN).collect(Collectors.joining(", "))
        + (items.size() > MOST_SHOWN ? " and " + (items.size() - MOST_SHOWN) + " more" : "");
  }
}
