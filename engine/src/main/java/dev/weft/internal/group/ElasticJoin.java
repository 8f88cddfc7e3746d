package dev.weft.internal.group;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.admission.EarlierJobs;
import dev.weft.internal.admission.Newcomer;
import dev.weft.internal.admission.Participant;
import dev.weft.internal.admission.Roster;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.MemberPort;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.LaunchPlace;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.PeerAddress;
import dev.weft.internal.rendezvous.RunningJobWatch;
import dev.weft.internal.rendezvous.StartupErrors;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code Weft.join}. It enters the job as a newcomer if a member answers, and otherwise
 * takes part in the job's first start. It tries again whenever a peer's failure gets in the way.
 */
final class ElasticJoin {
  private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(50);
  private static final long LONGEST_PAUSE = TimeUnit.MINUTES.toNanos(1);

  /**
   * An error that is no peer's failure may still be another newcomer's fault, so it gets some
   * tries.
   */
  private static final int MOST_ERRORS = 3;

  /** For a job that no member could be found of. */
  private static final RunningJobWatch NO_WATCH =
      new RunningJobWatch() {
        @Override
        public boolean hasFoundMember() {
          return false;
        }

        @Override
        public void heardOf(PeerAddress member) {}
      };

  private final Config config;
  private final ElasticRank rank;
  private final long deadline;
  private final int slot;
  private boolean mayStartJob;
  private int setbacks;
  private int errors;

  ElasticJoin(Config config, Function<Settings, TransportPlan> planner) {
    this.config = config;
    Settings settings = RankContext.readSettings(config);
    rank = new ElasticRank(settings, planner.apply(settings));
    deadline = System.nanoTime() + settings.job().joinTimeout().toNanos();
    LaunchPlace place = rank.sources.place();
    slot = place == null ? 0 : place.rank();
    mayStartJob = !rank.sources.isExtraRank();
  }

  /** Returns the epoch that this rank has entered. The caller is its first user. */
  RankContext run() {
    rehearse();
    if (config.sideChannel().isPresent() || !rank.sources.hasSources()) {
      return startJob(NO_WATCH);
    }
    try {
      while (true) {
        long pause;
        RankContext entered = null;
        try (Newcomer newcomer = new Newcomer(config, rank.settings, rank.sources, rank.keeper)) {
          entered = tryOnce(newcomer);
          if (entered != null) {
            return entered;
          }
          pause = SHORTEST_PAUSE;
        } catch (FailedTry setback) {
          pause = setback.pauseNanos;
        } finally {
          if (entered == null) {
            rank.keeper.withdraw();
          }
        }
        TimeUnit.NANOSECONDS.sleep(Math.min(pause, deadline - System.nanoTime()));
      }
    } catch (IOException | ShortageException | OutOfMemoryError e) {
      throw StartupErrors.cannotStart(slot, e);
    } catch (InterruptedException e) {
      throw StartupErrors.interrupted(slot);
    }
  }

  /**
   * Loads and links, in a job of one, the code of starting and shrinking. Otherwise the members
   * would stand still while a newcomer does that, and the first recovery would be much the slowest.
   */
  private static void rehearse() {
    Config alone = Config.builder().environment(Map.of("WEFT_TRACE_ENTRIES", "8")).build();
    try (Group group = Weft.init(alone);
        Arena arena = group.newArena()) {
      group.broadcast(arena.allocate(1), 0);
      group.allGatherBytes(new byte[1]);
      group.shrink().close();
    }
  }

  /** Null if the member at which this rank waited is gone. */
  private @Nullable RankContext tryOnce(Newcomer newcomer)
      throws IOException, InterruptedException, FailedTry {
    if (!newcomer.lookAround() && mayStartJob) {
      try {
        return startJob(newcomer);
      } catch (WeftException e) {
        if (Thread.currentThread().isInterrupted()) {
          throw e;
        } else if (!newcomer.hasFoundMember()) {
          if (!(e instanceof PeerLostException)) {
            throw e;
          }
          throw setback("start the job", e, 0);
        }
      }
    }
    newcomer.find(deadline);

    Roster invitation = newcomer.awaitInvitation(rank.sharedSettings(), deadline);
    // If the members were killed, their restarts may need this rank to start the job again.
    mayStartJob = !rank.sources.isExtraRank() && !newcomer.wasSentAway();
    return invitation == null ? null : accept(invitation, newcomer);
  }

  /** A new job needs every launched rank, but an earlier one may go on with none of them. */
  private void awaitEarlierJobs(ControlPlane control, RunningJobWatch watch) {
    try {
      new EarlierJobs(control, rank.sources, watch, deadline).awaitEnd();
    } catch (IOException e) {
      throw StartupErrors.cannotStart(slot, e);
    } catch (InterruptedException e) {
      throw StartupErrors.interrupted(slot);
    }
  }

  private RankContext startJob(RunningJobWatch watch) {
    RankContext context =
        new RankContext(
            rank.settings, rank.plan, rank, false, () -> ControlPlane.joinElastic(config, watch));
    try {
      ControlPlane control = context.control;
      MemberPort port = control.port();
      if (port != null) {
        // Only now is it known that no rank called Weft.init, and so lacks these all-gathers.
        if (!watch.equals(NO_WATCH)) {
          awaitEarlierJobs(control, watch);
        }
        Member self = control.self();
        Participant own = new Participant(self.id(), self.rank(), port.forAnyHost(self.address()));
        rank.keeper.begin(control.jobId(), own);
        List<Participant> all =
            control.allGather(own.encode(new MessageEncoder()).toBytes()).stream()
                .map(each -> Participant.decode(new MessageDecoder(each)))
                .toList();
        rank.enter(
            context, new Roster(control.jobId(), Membership.FIRST_EPOCH, all, List.of(), false));
      }
      return context;
    } catch (RuntimeException | Error e) {
      context.release();
      throw e;
    }
  }

  private RankContext accept(Roster invitation, Newcomer newcomer)
      throws InterruptedException, FailedTry {
    long start = System.nanoTime();
    RankContext context;
    try {
      context = rank.setUp(invitation, newcomer.port(), newcomer.self(), () -> false);
    } catch (WeftException | IllegalArgumentException e) {
      boolean peersFault = e instanceof PeerLostException || e instanceof WeftTimeoutException;
      if (Thread.currentThread().isInterrupted() || (!peersFault && ++errors >= MOST_ERRORS)) {
        throw e;
      }
      throw setback("enter the job", e, System.nanoTime() - start);
    }
    boolean entered = false;
    try {
      if (NextEpoch.awaitAdmission(context.control, invitation)) {
        rank.enter(context, invitation);
        entered = true;
        return context;
      }
    } finally {
      if (!entered) {
        context.release();
      }
    }
    WeftException cause =
        new PeerLostException("the members went on without this newcomer, or were lost", List.of());
    throw setback("enter the job", cause, System.nanoTime() - start);
  }

  /**
   * A newcomer that cannot get in must leave the members most of their time, so the pause grows
   * with what the try has cost them, and with the number of tries.
   */
  private FailedTry setback(String aim, RuntimeException cause, long costNanos) {
    if (System.nanoTime() - deadline > 0) {
      List<Integer> culprits =
          cause instanceof WeftException failure ? failure.culprits() : List.of();
      WeftException timeout =
          new WeftTimeoutException(
              "this rank could not "
                  + aim
                  + " within WEFT_JOIN_TIMEOUT. At its last try, "
                  + cause.getMessage(),
              culprits);
      timeout.initCause(cause);
      throw timeout;
    }
    EventLoop.log(
        Level.WARNING, "Weft could not " + aim + ", and tries again: " + cause.getMessage());
    long pause =
        Math.min(Math.max(costNanos, SHORTEST_PAUSE) << Math.min(setbacks++, 10), LONGEST_PAUSE);
    return new FailedTry(pause / 2 + ThreadLocalRandom.current().nextLong(pause / 2));
  }

  /** A try has failed, and another is worth making. */
  private static final class FailedTry extends Exception {
    private static final long serialVersionUID = 1L;

    final long pauseNanos;

    FailedTry(long pauseNanos) {
      this.pauseNanos = pauseNanos;
    }
  }
}
