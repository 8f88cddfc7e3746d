package dev.weft.bootstrap;

import dev.weft.Config;
import dev.weft.SideChannel;
import dev.weft.settings.Variables;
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
record Network(EventLoop loop, Roster roster, Switchboard board) {
  /** Blocks until the ranks have met. Null for a job of one. */
  static @Nullable Network meet(
      Config config, Variables variables, Mailbox mailbox, Duration limit, Duration liveness) {
    SideChannel channel = config.sideChannel().orElse(null);
    Launch launch = Launch.detect(variables);
    if (channel == null) {
      if (launch == null && variables.text("WEFT_COORDINATOR") != null) {
        throw Launch.halfSet("WEFT_COORDINATOR", "WEFT_RANK (with WEFT_WORLD_SIZE)");
      }
      if (launch == null || launch.size() == 1) {
        return null;
      }
      if (launch.venue() instanceof Venue.Unknown unknown) {
        throw new IllegalArgumentException(unknown.problem());
      }
    } else if (launch != null && launch.size() == 1) {
      Introduction.alone(channel);
      return null;
    }
    InetAddress chosen = Addresses.chosen(variables);
    int rank = launch == null ? 0 : launch.rank();
    String given;
    Handshake.Secret secret;
    EventLoop loop;
    try {
      given = Tokens.given(config);
      secret = channel == null ? Tokens.secret(config) : new Handshake.Secret();
      loop = new EventLoop("weft-side-channel-" + rank);
    } catch (IOException e) {
      throw Meeting.cannotStart(rank, e);
    }
    try {
      Roster roster;
      if (channel != null) {
        roster = Introduction.exchange(channel, loop, secret, given, launch, chosen);
      } else {
        var setup = new Meeting.Setup(loop, secret, Objects.requireNonNull(launch), chosen, limit);
        roster = (launch.rank() == 0 ? new Coordinator(setup) : new Joiner(setup)).attend();
      }
      Switchboard board = new Switchboard(loop, secret, roster, mailbox, liveness);
      loop.execute(board::open);
      return new Network(loop, roster, board);
    } catch (RuntimeException | Error e) {
      loop.stop();
      throw e;
    }
  }
}
