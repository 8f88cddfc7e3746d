package dev.weft.internal.rendezvous;

import dev.weft.SideChannel;
import dev.weft.WeftException;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Lets a job meet through one round of the caller's all-gather, with no coordinator. */
public final class AllGatherRendezvous {
  private static final int MESSAGE_BYTES = 320;

  private AllGatherRendezvous() {}

  /**
   * Without a launch, a rank is wherever the all-gather puts its message.
   *
   * @param secret is set to the given token, or else to one that rank 0 makes up
   */
  public static Membership exchange(
      SideChannel channel,
      EventLoop loop,
      AuthHandshake.Secret secret,
      @Nullable String given,
      @Nullable LauncherEnvironment launch,
      @Nullable InetAddress chosen) {
    InetAddress address = chosen == null ? LocalAddresses.guess() : chosen;
    int claimed = launch == null ? -1 : launch.rank();
    Acceptor acceptor = listen(loop, secret, address, Math.max(claimed, 0));
    long lot = ThreadLocalRandom.current().nextLong();
    MessageEncoder message =
        new MessageEncoder()
            .putInt(AuthHandshake.MAGIC)
            .putInt(AuthHandshake.VERSION)
            .putLong(lot)
            .putInt(claimed);
    TokenAgreement tokens = new TokenAgreement(secret, given);
    tokens.offer(message, lot);
    byte[] mine =
        Arrays.copyOf(
            PeerAddress.mine(address, acceptor.port()).encode(message).toBytes(), MESSAGE_BYTES);
    List<byte[]> all = gather(channel, mine);
    if (launch != null && all.size() != launch.size()) {
      throw broken("returned " + all.size() + " messages for a world size of " + launch.size());
    }
    int rank = -1;
    long jobId = 0;
    List<PeerAddress> cards = new ArrayList<>();
    for (byte[] theirs : all) {
      int position = cards.size();
      if (theirs == null || theirs.length != MESSAGE_BYTES) {
        throw broken("changed the length of message " + position);
      }
      try {
        MessageDecoder in = new MessageDecoder(theirs);
        if (in.getInt() != AuthHandshake.MAGIC || in.getInt() != AuthHandshake.VERSION) {
          throw broken("returned a message " + position + " that is not from this release of Weft");
        }
        long theirLot = in.getLong();
        jobId = (31 * jobId) + theirLot;
        int said = in.getInt();
        if (said >= 0 && said != position) {
          throw broken("returned rank " + said + "'s message at position " + position);
        }
        tokens.read(in, position, theirLot);
        cards.add(PeerAddress.decode(in));
      } catch (MessageDecoder.MalformedException e) {
        throw broken("damaged message " + position + " (" + e.getMessage() + ")");
      }
      rank = Arrays.equals(theirs, mine) ? position : rank;
    }
    if (rank < 0) {
      throw broken("did not return this rank's own message");
    }
    tokens.conclude(rank);
    return new Membership(rank, jobId, List.copyOf(cards), acceptor);
  }

  /** A job of one needs no exchange, but the caller is promised exactly one. */
  public static void alone(SideChannel channel) {
    int messages = gather(channel, new byte[MESSAGE_BYTES]).size();
    if (messages != 1) {
      throw broken("returned " + messages + " messages for a world size of 1");
    }
  }

  private static Acceptor listen(
      EventLoop loop, AuthHandshake.Secret secret, InetAddress at, int rank) {
    Callable<Acceptor> open =
        () -> new Acceptor(loop, secret, new InetSocketAddress(LocalAddresses.bindable(at), 0));
    FutureTask<Acceptor> door = new FutureTask<>(open);
    loop.execute(door);
    AuthHandshake.Secret.newMac();
    try {
      return door.get();
    } catch (InterruptedException e) {
      throw Rendezvous.interrupted(rank);
    } catch (ExecutionException e) {
      throw Rendezvous.cannotStart(
          rank,
          new IOException("it cannot listen on " + at + " (" + e.getCause() + ")", e.getCause()));
    }
  }

  /** On the caller's thread, because frameworks keep their context in thread locals. */
  private static List<byte[]> gather(SideChannel channel, byte[] mine) {
    List<byte[]> all;
    try {
      all = channel.allGather(mine.clone());
    } catch (Exception e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      WeftException failure = new WeftException("the side channel failed: " + e, List.of());
      failure.initCause(e);
      throw failure;
    }
    if (all == null) {
      throw broken("returned null");
    }
    return all;
  }

  private static WeftException broken(String what) {
    return new WeftException(
        "the side channel " + what + "; it must return every rank's message, in rank order",
        List.of());
  }
}
