package dev.weft.internal.rendezvous;

import dev.weft.Config;
import dev.weft.SideChannel;
import dev.weft.internal.config.Settings;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.os.Descriptors;
import dev.weft.internal.os.ShortageException;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Chooses the kind of rendezvous that the settings call for, and runs it. */
public final class JobJoiner {
  /** What the event loop and the JDK's security classes open at once while they start. */
  private static final int DESCRIPTORS = 10;

  private JobJoiner() {}

  /** Blocks until the job has formed. Returns null for a job of one, which needs no connections. */
  public static @Nullable RendezvousResult join(Config config, Settings settings, Duration limit) {
    SideChannel channel = config.sideChannel().orElse(null);
    Variables variables = settings.launcherVariables();
    LauncherEnvironment launch = LauncherEnvironment.detect(variables);
    if (channel == null) {
      if (launch == null && variables.text("WEFT_COORDINATOR") != null) {
        throw LauncherEnvironment.halfSet("WEFT_COORDINATOR", "WEFT_RANK (with WEFT_WORLD_SIZE)");
      }
      if (launch == null || launch.size() == 1) {
        return null;
      }
      if (launch.rendezvous() instanceof RendezvousAddress.Unknown unknown) {
        throw new IllegalArgumentException(unknown.problem());
      }
    } else if (launch != null && launch.size() == 1) {
      AllGatherRendezvous.alone(channel);
      return null;
    }
    InetAddress chosen;
    int rank = launch == null ? 0 : launch.rank();
    String given;
    JobToken token;
    EventLoop loop;
    try {
      Descriptors.require(DESCRIPTORS);
      chosen = LocalAddresses.chosen(settings.address());
      given = TokenSource.given(config);
      token = channel == null ? TokenSource.load(config) : new JobToken();
      loop = new EventLoop("weft-side-channel-" + rank);
    } catch (IOException | ShortageException | OutOfMemoryError e) {
      throw StartupErrors.cannotStart(rank, e);
    }
    try {
      if (channel != null) {
        return AllGatherRendezvous.exchange(channel, loop, token, given, launch, chosen);
      }
      var setup = new Rendezvous.Setup(loop, token, Objects.requireNonNull(launch), chosen, limit);
      return (rank == 0 ? new RendezvousServer(setup) : new RendezvousClient(setup)).join();
    } catch (RuntimeException | Error e) {
      loop.stop();
      throw e;
    }
  }
}
