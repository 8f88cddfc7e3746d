package dev.weft.internal.rendezvous;

import dev.weft.Config;
import dev.weft.SideChannel;
import dev.weft.internal.config.AddressSettings;
import dev.weft.internal.config.Settings;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.os.Descriptors;
import dev.weft.internal.os.ShortageException;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Chooses the kind of rendezvous that the settings call for, and runs it. */
public final class JobJoiner {
  /** What the event loop and the JDK's security classes open at once while they start. */
  private static final int DESCRIPTORS = 10;

  private JobJoiner() {}

  /**
   * Blocks until the job has formed. Returns null for a job of one, which needs no connections
   * unless it is elastic and newcomers could find it.
   *
   * @param watch null unless the job is elastic
   */
  public static @Nullable RendezvousResult join(
      Config config, Settings settings, Duration limit, @Nullable RunningJobWatch watch) {
    SideChannel channel = config.sideChannel().orElse(null);
    Variables variables = settings.launcherVariables();
    LauncherEnvironment launch = LauncherEnvironment.detect(variables);
    if (channel == null) {
      if (launch == null && variables.text("WEFT_COORDINATOR") != null) {
        throw LauncherEnvironment.halfSet("WEFT_COORDINATOR", "WEFT_RANK (with WEFT_WORLD_SIZE)");
      }
      if (launch == null
          || (launch.size() == 1
              && (watch == null || launch.rendezvous() instanceof RendezvousAddress.Unknown))) {
        return null;
      }
      if (launch.rendezvous() instanceof RendezvousAddress.Unknown unknown) {
        throw new IllegalArgumentException(unknown.problem());
      }
    } else if (launch != null && launch.size() == 1) {
      AllGatherRendezvous.alone(channel);
      return null;
    }
    AddressSettings wanted = settings.address();
    List<InetAddress> chosen;
    int rank = launch == null ? 0 : launch.rank();
    String given;
    Credentials credentials;
    EventLoop loop;
    try {
      Descriptors.require(DESCRIPTORS);
      chosen = OwnAddresses.chosen(wanted, limit);
      given = TokenSource.given(config);
      credentials =
          new Credentials(
              channel == null ? TokenSource.load(config) : new JobToken(), settings.encryption());
      loop = new EventLoop("weft-side-channel-" + rank);
    } catch (IOException | ShortageException | OutOfMemoryError e) {
      throw StartupErrors.cannotStart(rank, e);
    } catch (InterruptedException e) {
      throw StartupErrors.interrupted(rank);
    }
    try {
      RendezvousResult joined;
      if (channel != null) {
        joined =
            AllGatherRendezvous.exchange(
                channel, loop, credentials, given, launch, chosen, wanted.ports());
      } else {
        List<InetAddress> listed = OwnAddresses.listed(Objects.requireNonNull(launch).ownHosts());
        var setup =
            new Rendezvous.Setup(
                loop, credentials, launch, chosen, listed, wanted.ports(), limit, watch);
        joined = (rank == 0 ? new RendezvousServer(setup) : new RendezvousClient(setup)).join();
      }
      logAddresses(joined.membership().self());
      return joined;
    } catch (RuntimeException | Error e) {
      loop.stop();
      throw e;
    }
  }

  private static void logAddresses(Member self) {
    if (EventLoop.logger().isLoggable(Level.DEBUG)) {
      List<String> shown = self.address().sockets().stream().map(LocalAddresses::show).toList();
      EventLoop.log(Level.DEBUG, "rank " + self.rank() + " advertises " + String.join(", ", shown));
    }
  }
}
