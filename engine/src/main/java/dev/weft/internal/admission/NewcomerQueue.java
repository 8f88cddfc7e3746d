package dev.weft.internal.admission;

import dev.weft.internal.control.MemberPort;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The newcomers that wait at this member. Each repeats who it is, and one that stops is dropped, so
 * the members are seldom held up by a newcomer that cannot come. Public methods are for any thread.
 */
public final class NewcomerQueue {
  /** The frames to a newcomer. The order is part of the protocol. */
  enum Frame {
    /** The settings that all ranks must share, and the current roster. */
    WELCOME,
    /** The answer to each of the newcomer's frames. */
    STILL_HERE,
    /** The roster of the epoch that the newcomer should set up. */
    INVITATION,
    /** The member leaves the job in good order. */
    GOODBYE,
    /** From a rank whose job cannot start yet: what is known of the end of this earlier job? */
    QUESTION;

    MessageEncoder begin() {
      return new MessageEncoder().putByte(ordinal());
    }
  }

  /** How long either side of a connection may be silent. */
  static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(3);

  private final MemberPort port;
  private final EventLoop loop;
  private final String attempt;
  private final String sharedSettings;
  private final Set<Waiting> entries = new LinkedHashSet<>();
  private volatile Roster roster;
  private volatile List<Participant> waiting = List.of();

  /** Begins to take newcomers. */
  public NewcomerQueue(MemberPort port, String attempt, String sharedSettings, Roster roster) {
    this.port = port;
    this.attempt = attempt;
    this.sharedSettings = sharedSettings;
    this.roster = roster;
    loop = port.loop();
    port.passNewcomersTo(this::arrived);
  }

  /** In the order of their arrival. It allocates nothing. */
  public List<Participant> waiting() {
    return waiting;
  }

  /** Tells those who wait where the members listen now, in case this one is lost. */
  public void update(Roster next) {
    roster = next;
    loop.execute(() -> entries.forEach(Waiting::welcome));
  }

  /** Invites those of an epoch's newcomers that wait here. They come again if it fails. */
  public void invite(Roster next) {
    byte[] invitation = next.encode(Frame.INVITATION.begin()).toBytes();
    loop.execute(
        () -> {
          for (Waiting entry : entries) {
            if (entry.participant != null && next.ranks().contains(entry.participant)) {
              entry.invited = true;
              entry.connection.send(invitation);
            }
          }
          recount();
        });
  }

  /** Sends the newcomers to look for another member, and takes no more. */
  public void close(boolean inGoodOrder) {
    port.passNewcomersTo(null);
    loop.execute(
        () -> {
          for (Waiting entry : List.copyOf(entries)) {
            if (inGoodOrder) {
              entry.connection.send(Frame.GOODBYE.begin().toBytes());
            }
            entry.drop();
          }
        });
  }

  private void arrived(Acceptor.Incoming incoming) {
    ConnectRequest.ToWait request = (ConnectRequest.ToWait) incoming.request();
    if (request.job() != 0 && request.job() != roster.firstJobId()) {
      incoming.decline("a rank of another job listens there");
    } else if (request.attempt() != null && !request.attempt().equals(attempt)) {
      incoming.decline("its job is the attempt \"" + attempt + "\" (WEFT_ATTEMPT)");
    } else {
      Waiting entry = new Waiting(incoming.admit());
      entries.add(entry);
      entry.welcome();
    }
  }

  private void recount() {
    List<Participant> all = new ArrayList<>();
    for (Waiting entry : entries) {
      if (entry.participant != null && !entry.invited) {
        all.add(entry.participant);
      }
    }
    waiting = all;
  }

  private final class Waiting implements FramedSocket.Handler {
    final FramedSocket connection;
    @Nullable Participant participant;
    boolean invited;
    private EventLoop.Timer silence;

    Waiting(FramedSocket connection) {
      this.connection = connection;
      silence = loop.after(SILENCE_NANOS, this::drop);
      connection.handOver(this);
    }

    void welcome() {
      connection.send(roster.encode(Frame.WELCOME.begin().putText(sharedSettings)).toBytes());
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      silence.cancel();
      silence = loop.after(SILENCE_NANOS, this::drop);
      if (participant == null && frame.getFlag()) {
        participant = Participant.decode(frame);
        recount();
      }
      connection.send(Frame.STILL_HERE.begin().toBytes());
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      drop();
    }

    void drop() {
      silence.cancel();
      connection.close();
      entries.remove(this);
      recount();
    }
  }
}
