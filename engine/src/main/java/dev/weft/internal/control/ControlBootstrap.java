package dev.weft.internal.control;

import dev.weft.Config;
import dev.weft.SideChannel;
import dev.weft.internal.config.Settings;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.rendezvous.AllGatherRendezvous;
import dev.weft.internal.rendezvous.LauncherEnvironment;
import dev.weft.internal.rendezvous.Rendezvous;
import dev.weft.internal.rendezvous.RendezvousAddress;
import dev.weft.internal.rendezvous.RendezvousClient;
import dev.weft.internal.rendezvous.RendezvousResult;
import dev.weft.internal.rendezvous.RendezvousServer;
import dev.weft.internal.rendezvous.StartupErrors;
import dev.weft.internal.rendezvous.TokenSource;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Joins the job that the settings describe, and starts this member's control connections. */
final class ControlBootstrap {
  private ControlBootstrap() {}

  /** Blocks until the job has formed. Returns null for a job of one, which needs no connections. */
  static @Nullable ConnectionManager join(
      Config config, Settings settings, Mailbox mailbox, Duration limit, Duration liveness) {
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
    InetAddress chosen = LocalAddresses.chosen(settings.address());
    int rank = launch == null ? 0 : launch.rank();
    String given;
    JobToken token;
    EventLoop loop;
    try {
      given = TokenSource.given(config);
      token = channel == null ? TokenSource.load(config) : new JobToken();
      loop = new EventLoop("weft-side-channel-" + rank);
    } catch (IOException e) {
      throw StartupErrors.cannotStart(rank, e);
    }
    try {
      RendezvousResult result;
      if (channel != null) {
        result = AllGatherRendezvous.exchange(channel, loop, token, given, launch, chosen);
      } else {
        var setup =
            new Rendezvous.Setup(loop, token, Objects.requireNonNull(launch), chosen, limit);
        result =
            (launch.rank() == 0 ? new RendezvousServer(setup) : new RendezvousClient(setup)).join();
      }
      ConnectionManager manager = new ConnectionManager(loop, token, result, mailbox, liveness);
      loop.execute(manager::open);
      return manager;
    } catch (RuntimeException | Error e) {
      loop.stop();
      throw e;
    }
  }
}
