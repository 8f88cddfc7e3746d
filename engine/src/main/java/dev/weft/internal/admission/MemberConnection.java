package dev.weft.internal.admission;

import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A newcomer's connection to the member in whose {@link NewcomerQueue} it waits. It runs on the
 * event loop, and any thread may read its volatile fields.
 */
final class MemberConnection implements FramedSocket.Handler {
  private static final long REPEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  final InetSocketAddress address;

  /** The address of this host from which the member was reached. */
  final InetAddress reachedFrom;

  volatile String sharedSettings = "";
  volatile @Nullable Roster roster;
  volatile @Nullable Roster invitation;
  volatile OptionalLong askedAbout = OptionalLong.empty();
  volatile boolean saidGoodbye;
  volatile boolean lost;

  private final EventLoop loop;
  private final FramedSocket connection;
  private final Runnable changed;
  private @Nullable Participant self;

  /** Counted in frames, so that a pause of this process is not held against the member. */
  private int unanswered;

  MemberConnection(EventLoop loop, FramedSocket connection, Runnable changed) {
    this.loop = loop;
    this.connection = connection;
    this.changed = changed;
    address = connection.remote();
    reachedFrom = connection.local().getAddress();
    connection.handOver(this);
    repeat();
  }

  /** From now on the member counts this newcomer. */
  void register(Participant participant) {
    self = participant;
    speak();
  }

  /** Answers the question. A rank that asks one never lets a newcomer register. */
  void answer(EndEvidence evidence) {
    byte[] bytes = evidence.encode(new MessageEncoder()).toBytes();
    connection.send(new MessageEncoder().putFlag(true).putBytes(bytes).toBytes());
  }

  private void repeat() {
    if (++unanswered > NewcomerQueue.SILENCE_NANOS / REPEAT_NANOS) {
      end();
    } else if (!lost) {
      loop.after(REPEAT_NANOS, this::repeat);
      speak();
    }
  }

  private void speak() {
    MessageEncoder frame = new MessageEncoder().putFlag(self != null);
    connection.send((self == null ? frame : self.encode(frame)).toBytes());
  }

  @Override
  public void received(FramedSocket from, MessageDecoder frame) {
    unanswered = 0;
    switch (frame.getChoice(NewcomerQueue.Frame.values())) {
      case WELCOME -> {
        sharedSettings = frame.getText();
        roster = Roster.decode(frame);
      }
      case STILL_HERE -> {}
      case QUESTION -> askedAbout = OptionalLong.of(frame.getLong());
      case INVITATION -> {
        invitation = Roster.decode(frame);
        end();
      }
      case GOODBYE -> {
        saidGoodbye = true;
        end();
      }
    }
    changed.run();
  }

  @Override
  public void ended(FramedSocket from, @Nullable IOException cause) {
    end();
  }

  private void end() {
    connection.close();
    lost = true;
    changed.run();
  }
}
