package dev.weft.internal.admission;

import dev.weft.internal.control.MemberPort;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Route;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.LaunchPlace;
import dev.weft.internal.rendezvous.RendezvousAddress;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an elastic job findable by a rank that is restarted with the variables of its first start.
 * It takes the coordinator's port over when that is free on this host, calls a rank 0 that waits at
 * that port for a job to form, and keeps the members file fresh. It has a thread of its own, since
 * a resolver or a file system can block.
 */
public final class JobAdvertiser implements AutoCloseable {
  private static final long PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
  private static final long REWRITE_NANOS = TimeUnit.MINUTES.toNanos(10);

  private final MemberPort port;
  private final MembersFile file;
  private final @Nullable LaunchPlace place;
  private final Participant self;
  private final Thread thread;
  private volatile Roster roster;
  private volatile boolean calling;
  private volatile boolean closed;

  /** Only the event loop uses it. */
  private @Nullable Connector call;

  public JobAdvertiser(MemberPort port, MemberAddresses sources, Participant self, Roster roster) {
    this.port = port;
    this.file = sources.file();
    this.place = sources.place();
    this.self = self;
    this.roster = roster;
    thread = Thread.ofPlatform().daemon().name("weft-advertiser").unstarted(this::run);
    thread.start();
  }

  /** The file is written when this returns, since the rank may be killed at any moment. */
  public void update(Roster next) {
    roster = next;
    file.write(next);
  }

  /** Says whether this is the one member that looks out for a restarted rank 0. */
  public void setCalling(boolean isCalling) {
    calling = isCalling;
  }

  @Override
  public void close() {
    closed = true;
    LockSupport.unpark(thread);
  }

  private void run() {
    long written = System.nanoTime();
    while (true) {
      Thread.interrupted();
      LockSupport.parkNanos(PERIOD_NANOS);
      if (closed) {
        return;
      }
      try {
        if (place != null && place.coordinator() != null) {
          attend(place.coordinator(), place.attempt());
        }
        if (System.nanoTime() - written > REWRITE_NANOS) {
          written = System.nanoTime();
          file.write(roster);
        }
      } catch (UnknownHostException | OutOfMemoryError e) {
        // The coordinator's host is gone, or the heap is full. Both may change.
      }
    }
  }

  private void attend(RendezvousAddress.At at, String attempt) throws UnknownHostException {
    InetAddress host = InetAddress.getByName(at.hosts().getFirst());
    InetSocketAddress address = new InetSocketAddress(host, at.ports().getFirst());
    boolean isHere = LocalAddresses.bindable(host).equals(host);
    InetSocketAddress own = at.isLiteral() ? address : new InetSocketAddress(address.getPort());
    port.loop()
        .execute(
            () -> {
              if (!closed
                  && !port.hasCoordinatorPort()
                  && !(isHere && takeOver(own, at.meeting()))
                  && calling
                  && call == null) {
                ConnectRequest request =
                    new ConnectRequest.ToAnnounce(
                        attempt, self.address().encode(new MessageEncoder()).toBytes());
                call =
                    new Connector(
                        port.loop(), port.credentials(), Route.to(address), request, new CallEnd());
              }
            });
  }

  private boolean takeOver(InetSocketAddress address, long meeting) {
    try {
      port.serveCoordinatorPort(new Acceptor(port.loop(), port.credentials(), address), meeting);
      return true;
    } catch (IOException taken) {
      return false;
    }
  }

  /** The request is the whole message, so every outcome just ends the call. */
  private final class CallEnd implements Connector.Outcome {
    @Override
    public void connected(FramedSocket connection) {
      connection.close();
      call = null;
    }

    @Override
    public void refused(String reason) {
      call = null;
    }

    @Override
    public boolean nothingListens() {
      call = null;
      return false;
    }

    @Override
    public boolean unanswered(String reason) {
      return nothingListens();
    }

    @Override
    public boolean cannotOpenSocket(ShortageException shortage) {
      return nothingListens();
    }
  }
}
