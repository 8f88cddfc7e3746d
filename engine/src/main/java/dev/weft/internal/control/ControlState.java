package dev.weft.internal.control;

import dev.weft.Config;
import dev.weft.SideChannel;
import dev.weft.internal.config.Settings;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.rendezvous.AllGatherRendezvous;
import dev.weft.internal.rendezvous.LauncherEnvironment;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.Rendezvous;
import dev.weft.internal.rendezvous.RendezvousAddress;
import dev.weft.internal.rendezvous.RendezvousClient;
import dev.weft.internal.rendezvous.RendezvousServer;
import dev.weft.internal.rendezvous.TokenSource;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What only a job of several ranks has.
 *
 * @param loop the side channel's thread
 * @param roster where the ranks listen
 * @param board the connections to them
 */
record ControlState(EventLoop loop, Membership roster, ConnectionManager board) {
  /** Blocks until the ranks have met. Null for a job of one. */
  static @Nullable ControlState meet(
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
      if (launch.venue() instanceof RendezvousAddress.Unknown unknown) {
        throw new IllegalArgumentException(unknown.problem());
      }
    } else if (launch != null && launch.size() == 1) {
      AllGatherRendezvous.alone(channel);
      return null;
    }
    InetAddress chosen = LocalAddresses.chosen(settings.address());
    int rank = launch == null ? 0 : launch.rank();
    String given;
    AuthHandshake.Secret secret;
    EventLoop loop;
    try {
      given = TokenSource.given(config);
      secret = channel == null ? TokenSource.secret(config) : new AuthHandshake.Secret();
      loop = new EventLoop("weft-side-channel-" + rank);
    } catch (IOException e) {
      throw Rendezvous.cannotStart(rank, e);
    }
    try {
      Membership membership;
      if (channel != null) {
        membership = AllGatherRendezvous.exchange(channel, loop, secret, given, launch, chosen);
      } else {
        var setup =
            new Rendezvous.Setup(loop, secret, Objects.requireNonNull(launch), chosen, limit);
        membership =
            (launch.rank() == 0 ? new RendezvousServer(setup) : new RendezvousClient(setup))
                .attend();
      }
      ConnectionManager manager =
          new ConnectionManager(loop, secret, membership, mailbox, liveness);
      loop.execute(manager::open);
      return new ControlState(loop, membership, manager);
    } catch (RuntimeException | Error e) {
      loop.stop();
      throw e;
    }
  }
}
