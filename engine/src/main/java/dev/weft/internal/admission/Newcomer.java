package dev.weft.internal.admission;

import dev.weft.Config;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.MemberPort;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.LaunchPlace;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.OwnAddresses;
import dev.weft.internal.rendezvous.PeerAddress;
import dev.weft.internal.rendezvous.RunningJobWatch;
import dev.weft.internal.rendezvous.TokenSource;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One try of a process at entering a running job: it finds a member, opens its own port, and waits
 * for an invitation. Each try has a new id, so nothing that members know of an earlier one applies.
 * Its methods block, and are for the thread that joins.
 */
public final class Newcomer implements RunningJobWatch, AutoCloseable {
  private static final long FIRST_LOOK_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long REFRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
  private static final long NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Settings settings;
  private final MemberAddresses sources;
  private final RecordKeeper keeper;
  private final Credentials credentials;
  private final EventLoop loop;
  private final MemberSearch search;
  private final int slot;
  private long refreshed = System.nanoTime() - REFRESH_NANOS;
  private @Nullable MemberPort port;
  private @Nullable Participant self;

  public Newcomer(Config config, Settings settings, MemberAddresses sources, RecordKeeper keeper)
      throws IOException {
    this.settings = settings;
    this.sources = sources;
    this.keeper = keeper;
    LaunchPlace place = sources.place();
    slot = place == null ? Participant.NO_SLOT : place.rank();
    String attempt =
        place == null ? settings.launcherVariables().text("WEFT_ATTEMPT") : place.attempt();
    credentials = new Credentials(TokenSource.load(config), settings.encryption());
    loop = new EventLoop("weft-side-channel-" + (place == null ? "extra" : Integer.toString(slot)));
    Thread joiner = Thread.currentThread();
    search =
        new MemberSearch(
            loop, credentials, place == null, attempt, () -> LockSupport.unpark(joiner));
  }

  /** Tries every address once, briefly, and returns whether a member has answered. */
  public boolean lookAround() throws IOException, InterruptedException {
    long start = System.nanoTime();
    while (!hasFoundMember()
        && !search.hasLookedEverywhere
        && System.nanoTime() - start < FIRST_LOOK_NANOS) {
      nap();
    }
    return hasFoundMember();
  }

  @Override
  public boolean hasFoundMember() {
    if (search.contact == null && System.nanoTime() - refreshed >= REFRESH_NANOS) {
      var latest = sources.collect();
      loop.execute(() -> search.follow(latest));
      refreshed = System.nanoTime();
    }
    return search.contact != null;
  }

  @Override
  public void heardOf(PeerAddress member) {
    sources.learn(member);
  }

  /**
   * Looks until a member answers.
   *
   * @throws WeftException if the job has ended, or refuses this process, or time runs out
   */
  public void find(long deadline) throws IOException, InterruptedException {
    while (!hasFoundMember()) {
      String refusal = search.refusal;
      if (search.isInVain && sources.hasSeenJob()) {
        throw new PeerLostException(
            "the job has ended, while this newcomer waited to enter it", List.of());
      } else if (search.isInVain && refusal != null) {
        throw new WeftException("this newcomer was refused by " + refusal, List.of());
      } else if (System.nanoTime() - deadline > 0) {
        throw timeout(
            "it found no member of the job ("
                + onLoop(search::report)
                + "). Check "
                + MemberAddresses.VARIABLE);
      }
      nap();
    }
  }

  /**
   * Waits at the member that was found.
   *
   * @param sharedSettings the settings that every rank must have, as messages show them
   * @return the epoch to set up, or null if that member is lost or has left
   */
  public @Nullable Roster awaitInvitation(String sharedSettings, long deadline)
      throws IOException, InterruptedException {
    MemberConnection contact = Objects.requireNonNull(search.contact);
    String where = "the member at " + LocalAddresses.show(contact.address);
    boolean hasAnswered = false;
    for (boolean lost = false; !lost; ) {
      lost = contact.lost;
      Roster roster = contact.roster;
      if (roster != null) {
        sources.learn(roster);
        if (!contact.sharedSettings.equals(sharedSettings)) {
          throw new IllegalArgumentException(
              "%s has %s, but this newcomer has %s; give every rank the same settings"
                  .formatted(where, Printable.of(contact.sharedSettings), sharedSettings));
        }
        if (self == null && !lost) {
          register(contact, roster);
        }
      }
      OptionalLong earlierJob = contact.askedAbout;
      if (earlierJob.isPresent() && !hasAnswered) {
        EndEvidence evidence = EndEvidence.of(sources.records(), earlierJob.getAsLong());
        loop.execute(() -> contact.answer(evidence));
        hasAnswered = true;
      }
      if (!lost && System.nanoTime() - deadline > 0) {
        throw timeout(
            "it waited at "
                + where
                + ", but was not admitted. Check that the job calls grow(), and has room");
      } else if (!contact.lost) {
        nap();
      }
    }
    return contact.invitation;
  }

  /** Whether the member at which this newcomer waited has left the job in good order. */
  public boolean wasSentAway() {
    return search.contact != null && search.contact.saidGoodbye;
  }

  /** Known once there is an invitation. */
  public MemberPort port() {
    return Objects.requireNonNull(port);
  }

  /** Known once there is an invitation. */
  public Participant self() {
    return Objects.requireNonNull(self);
  }

  /** The error at the end of the time for joining. */
  public WeftTimeoutException timeout(String what) {
    return new WeftTimeoutException(
        "this newcomer gave up after "
            + MessageFormats.time(settings.job().joinTimeout())
            + ": "
            + what
            + ", or raise WEFT_JOIN_TIMEOUT",
        List.of());
  }

  /** An epoch that has been set up keeps the port. */
  @Override
  public void close() {
    if (port == null) {
      loop.stop();
    } else {
      port.release();
    }
  }

  private void register(MemberConnection contact, Roster roster)
      throws IOException, InterruptedException {
    List<InetAddress> chosen =
        OwnAddresses.chosen(settings.address(), settings.job().joinTimeout());
    boolean othersMayBeRemote =
        roster.addresses().stream().anyMatch(each -> !each.getAddress().isLoopbackAddress());
    InetAddress own =
        contact.reachedFrom.isLoopbackAddress() && othersMayBeRemote
            ? LocalAddresses.wildcard()
            : contact.reachedFrom;
    List<InetAddress> advertised = chosen.isEmpty() ? List.of(own) : chosen;
    InetAddress bound = LocalAddresses.bindable(advertised);
    Acceptor acceptor =
        onLoop(() -> Acceptor.inRange(loop, credentials, bound, settings.address().ports(), slot));
    long id = Member.newId();
    MemberPort opened = new MemberPort(loop, credentials, acceptor, id, true);
    port = opened;
    Participant participant =
        new Participant(id, slot, opened.forAnyHost(PeerAddress.mine(advertised, acceptor.port())));
    self = participant;
    keeper.begin(roster.firstJobId(), participant);
    loop.execute(
        () -> {
          opened.open();
          contact.register(participant);
        });
  }

  private <T> T onLoop(Callable<T> task) throws IOException, InterruptedException {
    FutureTask<T> result = new FutureTask<>(task);
    loop.execute(result);
    try {
      return result.get(EventLoop.STALL_NANOS, TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw new IOException(
          MessageFormats.reason(Objects.requireNonNull(e.getCause())), e.getCause());
    } catch (TimeoutException e) {
      throw new IOException("its control plane does not run", e);
    }
  }

  private void nap() throws IOException, InterruptedException {
    ShortageException shortage = search.shortage;
    if (shortage != null) {
      throw new IOException(shortage);
    }
    LockSupport.parkNanos(NAP_NANOS);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
  }
}
