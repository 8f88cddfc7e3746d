package dev.weft.internal.rendezvous;

import dev.weft.SideChannel;
import dev.weft.WeftException;
import dev.weft.internal.config.PortRange;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EncryptionWish;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * Forms a job with no coordinator, through one round of the user's {@link SideChannel}. Every
 * rank's message holds its id, its address, and its part in agreeing on the token.
 */
final class AllGatherRendezvous {
  private static final int MESSAGE_BYTES = 320;

  private AllGatherRendezvous() {}

  /**
   * Blocks until the job has formed. Without a launcher's word, a rank is the position of its
   * message.
   *
   * @param credentials their token is set to the given token, or else to one that rank 0 makes up
   */
  static RendezvousResult exchange(
      SideChannel channel,
      EventLoop loop,
      Credentials credentials,
      @Nullable String given,
      @Nullable LauncherEnvironment launch,
      List<InetAddress> chosen,
      @Nullable PortRange ports) {
    List<InetAddress> addresses = chosen.isEmpty() ? OwnAddresses.guess() : chosen;
    int claimed = launch == null ? -1 : launch.rank();
    Acceptor acceptor =
        listen(loop, credentials, LocalAddresses.bindable(addresses), ports, Math.max(claimed, 0));
    long ownId = Member.newId();
    MessageEncoder message =
        new MessageEncoder()
            .putInt(AuthHandshake.MAGIC)
            .putInt(AuthHandshake.VERSION)
            .putLong(ownId)
            .putInt(claimed);
    TokenAgreement agreement = new TokenAgreement(credentials.token(), given);
    agreement.offer(message, ownId);
    EncryptionWish wish =
        EncryptionWish.of(credentials.encryption(), InetAddress.getLoopbackAddress());
    byte[] mine =
        Arrays.copyOf(
            PeerAddress.mine(addresses, acceptor.port())
                .encode(message)
                .putByte(wish.ordinal())
                .toBytes(),
            MESSAGE_BYTES);
    List<byte[]> all = gather(channel, mine);
    if (launch != null && all.size() != launch.size()) {
      throw broken("returned " + all.size() + " messages for a world size of " + launch.size());
    }
    int rank = -1;
    long jobId = 0;
    List<Member> members = new ArrayList<>();
    List<EncryptionWish> wishes = new ArrayList<>();
    Set<Long> ids = new HashSet<>();
    for (byte[] theirs : all) {
      int position = members.size();
      if (theirs == null || theirs.length != MESSAGE_BYTES) {
        throw broken("changed the length of message " + position);
      }
      try {
        MessageDecoder in = new MessageDecoder(theirs);
        if (in.getInt() != AuthHandshake.MAGIC || in.getInt() != AuthHandshake.VERSION) {
          throw broken("returned a message " + position + " that is not from this release of Weft");
        }
        long id = in.getLong();
        jobId = (31 * jobId) + id;
        int said = in.getInt();
        if (said >= 0 && said != position) {
          throw broken("returned rank " + said + "'s message at position " + position);
        }
        if (!ids.add(id)) {
          throw broken("returned an earlier message again at position " + position);
        }
        agreement.read(in, position, id);
        members.add(Member.founding(id, position, PeerAddress.decode(in)));
        wishes.add(in.getChoice(EncryptionWish.values()));
      } catch (MessageDecoder.MalformedException e) {
        throw broken("damaged message " + position + " (" + e.getMessage() + ")");
      }
      rank = Arrays.equals(theirs, mine) ? position : rank;
    }
    if (rank < 0) {
      throw broken("did not return this rank's own message");
    }
    agreement.conclude(rank);
    requireAgreement(wishes, rank);
    return new RendezvousResult(
        loop,
        credentials,
        new Membership(jobId, Membership.FIRST_EPOCH, members, ownId),
        acceptor,
        null);
  }

  /** Lets every rank fail at once, where a connection would tell only the rank that makes it. */
  private static void requireAgreement(List<EncryptionWish> wishes, int rank) {
    for (int other = 0; other < wishes.size(); other++) {
      String conflict = wishes.get(rank).conflictWith(wishes.get(other));
      if (conflict != null) {
        throw new WeftException(
            "rank " + rank + " cannot connect to rank " + other + ": " + conflict,
            List.of(other == 0 ? rank : other));
      }
    }
  }

  /** A job of one needs no exchange, but the caller is promised exactly one. */
  static void alone(SideChannel channel) {
    int messages = gather(channel, new byte[MESSAGE_BYTES]).size();
    if (messages != 1) {
      throw broken("returned " + messages + " messages for a world size of 1");
    }
  }

  private static Acceptor listen(
      EventLoop loop,
      Credentials credentials,
      InetAddress at,
      @Nullable PortRange ports,
      int rank) {
    Callable<Acceptor> open = () -> Acceptor.inRange(loop, credentials, at, ports, rank);
    FutureTask<Acceptor> opened = new FutureTask<>(open);
    loop.execute(opened);
    JobToken.newMac();
    try {
      return opened.get();
    } catch (InterruptedException e) {
      throw StartupErrors.interrupted(rank);
    } catch (ExecutionException e) {
      throw StartupErrors.cannotStart(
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
