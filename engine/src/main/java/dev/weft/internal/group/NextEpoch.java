package dev.weft.internal.group;

import dev.weft.WeftException;
import dev.weft.internal.admission.Participant;
import dev.weft.internal.admission.Roster;
import dev.weft.internal.config.JobSettings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Topic;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The epoch that a call of {@code grow()} sets up beside the current one. It has no group, and so
 * no say in anything, until the members have agreed on it. If they do not, it is closed unused.
 */
final class NextEpoch implements AutoCloseable {
  /** Each member's word to each newcomer that the epoch is agreed. */
  private static final Topic ADMITTED = new Topic("admitted", 0);

  private static final long LONGEST_NAP = TimeUnit.MILLISECONDS.toNanos(20);

  private final ElasticRank rank;
  private final Roster roster;
  private final RankContext context;

  private NextEpoch(ElasticRank rank, Roster roster, RankContext context) {
    this.rank = rank;
    this.roster = roster;
    this.context = context;
  }

  /**
   * Finds out who waits at any member, and sets the epoch up with them.
   *
   * @return null if nobody can be admitted, or something has failed
   */
  static @Nullable NextEpoch prepare(
      GroupContext group, ElasticRank rank, int maxSize, Function<byte[], List<byte[]>> allGather) {
    Roster roster;
    try {
      MessageEncoder own = new MessageEncoder().putLong(rank.latestEpoch()).putInt(maxSize);
      roster =
          choose(
              group, rank, allGather.apply(Participant.encodeAll(rank.waiting(), own).toBytes()));
    } catch (WeftException groupHasFailed) {
      return null;
    }
    if (roster.newcomers().isEmpty()) {
      return null;
    }
    // The new epoch keeps its test, which must not keep every earlier epoch in the heap.
    AtomicReference<@Nullable GroupHealth> health = new AtomicReference<>(group.health);
    RankContext context = null;
    try {
      rank.invite(roster);
      context =
          rank.setUp(
              roster,
              () -> {
                GroupHealth current = health.get();
                return current != null && current.raised();
              });
      awaitAllSetUp(context.control);
      return new NextEpoch(rank, roster, context);
    } catch (RuntimeException | OutOfMemoryError e) {
      if (context != null) {
        context.release();
      }
      EventLoop.log(
          Level.WARNING,
          "Weft admits no newcomer this time. By the ranks that the grown job would have had: "
              + e.getMessage());
      return null;
    } finally {
      health.set(null);
    }
  }

  /** Every member works out the same roster from the same reports. */
  private static Roster choose(GroupContext group, ElasticRank rank, List<byte[]> reports) {
    long latestEpoch = 0;
    int maxSize = JobSettings.MOST_RANKS;
    List<Participant> waiting = new ArrayList<>();
    for (byte[] report : reports) {
      MessageDecoder in = new MessageDecoder(report);
      latestEpoch = Math.max(latestEpoch, in.getLong());
      maxSize = Math.min(maxSize, in.getInt());
      waiting.addAll(Participant.decodeAll(in));
    }
    Roster current = rank.roster();
    List<Participant> members = group.id.members().stream().map(current.ranks()::get).toList();
    boolean cutCable = !group.id.cuts().isEmpty() || group.rank.transports.hasGivenUpRdma();
    return current.next(latestEpoch + 1, members, waiting, maxSize, cutCable);
  }

  private static void awaitAllSetUp(ControlPlane control) {
    control.allGather(new byte[0]);
  }

  /**
   * For a newcomer that has set the epoch up. Returns true once any member says that it is agreed,
   * and false once no member can say so any more.
   */
  static boolean awaitAdmission(ControlPlane control, Roster roster) throws InterruptedException {
    List<Integer> members =
        IntStream.range(0, control.size())
            .filter(each -> !roster.newcomers().contains(each))
            .boxed()
            .toList();
    members.forEach(control::watch);
    try {
      awaitAllSetUp(control);
    } catch (WeftException e) {
      // The members may have heard from everyone, and then they count on this rank.
    }
    for (long start = System.nanoTime(); ; ) {
      boolean anyPresent = false;
      for (int member : members) {
        // Read first: whatever the member sent before it went has then arrived.
        anyPresent |= control.peerState(member) == PeerState.PRESENT;
        if (control.take(member, ADMITTED) != null) {
          return true;
        }
      }
      if (!anyPresent) {
        return false;
      }
      TimeUnit.NANOSECONDS.sleep(Math.clamp((System.nanoTime() - start) / 8, 1, LONGEST_NAP));
    }
  }

  long epoch() {
    return roster.epoch();
  }

  /** The members have agreed on this epoch. Returns its context. */
  RankContext enter() {
    for (int newcomer : roster.newcomers()) {
      context.control.post(newcomer, ADMITTED, new byte[0]);
    }
    rank.enter(context, roster);
    return context;
  }

  /** An epoch that has a group by now stays open for that. */
  @Override
  public void close() {
    context.release();
  }
}
