package dev.weft.internal.transport.verbs;

import dev.weft.internal.control.PeerState;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.transport.LinkException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The queue pairs between this rank and one peer, which all their lanes share. A thread that calls
 * any of the links polls and feeds the queue pairs for every lane, holding this object's lock. When
 * the queue pairs fail, so do the links on them, and the next link to open gets new ones.
 */
final class VerbsConnection {
  private final VerbsContext context;
  private final int peer;
  private final List<Port> ports;
  private final QueuePairHandshake handshake;
  private final LaneTable links = new LaneTable();
  private final ArrayDeque<VerbsLink> linksToFlush = new ArrayDeque<>();

  /** Lanes that the peer opened, or even closed, before this rank opened them. */
  private final Set<Long> openedEarly = new HashSet<>();

  private final Map<Long, String> closedEarly = new HashMap<>();

  private @Nullable FrameChannel frames;
  private @Nullable BulkChannel bulk;
  private boolean ready;
  private boolean driven;

  /** Whether a lane was severed, so that these queue pairs may hide a loss or a dead peer. */
  private boolean suspect;

  private boolean disconnectSent;

  /** What left the queue pairs in an unknown state, until they have been given up. */
  private @Nullable Throwable fault;

  /** Why no link can open any more. */
  private @Nullable String endReason;

  VerbsConnection(VerbsContext context, int peer) {
    this.context = context;
    this.peer = peer;
    ports = context.cablesTo(peer);
    handshake = new QueuePairHandshake(context.control(), peer);
  }

  int peer() {
    return peer;
  }

  int cables() {
    return ports.size();
  }

  FrameChannel frames() {
    return Objects.requireNonNull(frames);
  }

  boolean hasBulk() {
    return bulk != null;
  }

  BulkChannel bulk() {
    return Objects.requireNonNull(bulk);
  }

  synchronized VerbsLink open(long lane, long window) {
    // A failure that is already known must not be charged to the new lane.
    readPeerMessages();
    VerbsLink link = new VerbsLink(this, context, lane, window);
    String refusal = closedEarly.containsKey(lane) ? closedEarly.remove(lane) : endReason;
    if (refusal != null) {
      link.fail(new LinkException(peer, refusal));
      return link;
    }
    links.add(link);
    link.announce();
    if (openedEarly.remove(lane)) {
      link.onPeerOpened();
    }
    drive();
    return link;
  }

  /** Takes a closed link off; {@code exposed} if the device may still touch its memory. */
  void remove(VerbsLink link, boolean severed, boolean exposed) {
    if (links.remove(link)) {
      suspect |= severed;
      try {
        if (exposed && bulk != null) {
          bulk.restart();
        }
        link.scheduleFlush();
      } catch (OutOfMemoryError e) {
        // The device may still touch the link's memory, and the peer has not been told.
        fault = e;
        failWith(e);
      }
    }
  }

  void enqueue(VerbsLink link) {
    linksToFlush.add(link);
  }

  /** Handles every completion and frame that has come, and sends what is owed. */
  void drive() {
    driven = true;
    try {
      if (fault == null && (ready || connect())) {
        receive();
        flush();
      }
    } catch (FabricException | OutOfMemoryError e) {
      fault = e;
    }
    String reported = handshake.peerFailure();
    if (fault != null) {
      failWith(fault);
    } else if (reported != null && handshake.isPeerExhausted()) {
      failConnection(LinkException.peersShortage(peer, reported), reported, false);
    } else if (reported != null) {
      failConnection("rank " + peer + " reports that " + reported);
    }
  }

  /** Sends what is owed, as far as there is room. */
  void flush() {
    if (!ready || fault != null) {
      return;
    }
    if (bulk != null) {
      bulk.announceRoute();
    }
    for (int waiting = linksToFlush.size(); waiting > 0; waiting--) {
      linksToFlush.remove().flush();
    }
    frames().returnCredits();
  }

  /** Does what no caller is here to do; true if more such work is likely to follow. */
  synchronized boolean progress() {
    boolean drivenByCaller = driven;
    long sentBefore = ready ? frames().sent() : -1;
    long servedBefore = bulk == null ? 0 : bulk.served();
    for (int i = 0; i < links.size(); i++) {
      links.at(i).fetchStaged();
    }
    readPeerMessages();
    driven = false;
    if (!ready) {
      return false;
    }
    boolean busy = frames().sent() != sentBefore || (bulk != null && bulk.served() != servedBefore);
    frames().confirmParts();
    return busy && !drivenByCaller;
  }

  /** UC does not report the loss of a last message, so something is sent after it. */
  synchronized void probeForLoss() {
    if (ready && !context.reliable()) {
      if (bulk != null) {
        bulk.probeForLoss();
      }
      frames().probeForLoss();
    }
  }

  synchronized void onPortDown(Port port) {
    if (frames != null && ports.contains(port)) {
      failConnection("the port of " + port.name() + " is down; check its cable");
    }
  }

  /** Takes a step towards closing; true once the peer needs nothing more from this end. */
  synchronized boolean disconnect() {
    readPeerMessages();
    if (ready && !disconnectSent && linksToFlush.isEmpty() && frames().hasRoom()) {
      disconnectSent = true;
      frames().post(VerbsFrame.DISCONNECT, 0);
    }
    return !ready || (disconnectSent && frames().delivered() == frames().sent());
  }

  /** Whether the peer may never take this end's last frame. */
  synchronized boolean isSuspect() {
    return suspect || context.control().peerState(peer) != PeerState.PRESENT;
  }

  synchronized void close() {
    end("the transport was closed");
  }

  private void readPeerMessages() {
    if (endReason == null) {
      handshake.readPeerMessages();
      drive();
    }
  }

  private boolean connect() {
    if (frames == null) {
      if (links.size() == 0) {
        return false;
      }
      frames = new FrameChannel(ports, context.reliable());
      frames.postReceives();
      frames.check();
      if (context.bulk()) {
        bulk = new BulkChannel(ports, context.reliable(), frames);
        bulk.restart();
        bulk.check();
      }
    }
    ready = handshake.advance(frames.queuePairs());
    return ready;
  }

  private void receive() {
    FrameChannel channel = frames();
    // Before the frames, one of which may explain a failure here as the peer's restart.
    if (bulk != null) {
      bulk.poll();
    }
    channel.poll();
    for (VerbsFrame frame = channel.next(); frame != null; frame = channel.next()) {
      if (frame.get(VerbsFrame.KIND) == VerbsFrame.DISCONNECT) {
        end("rank " + peer + " has closed its transport");
        return;
      }
      if (!dispatch(frame)) {
        break;
      }
      channel.release();
    }
    channel.check();
    if (bulk != null) {
      bulk.check();
    }
  }

  private boolean dispatch(VerbsFrame frame) {
    int kind = frame.get(VerbsFrame.KIND);
    if (kind == VerbsFrame.CREDIT) {
      return true;
    }
    if (kind == VerbsFrame.ROUTE) {
      bulk().onRoute(frame);
      return true;
    }
    if (kind == VerbsFrame.ECHO) {
      return bulk().isStale(frame) || bulk().seal(frame);
    }
    VerbsLink link = links.find(frame.lane());
    if (link == null) {
      dispatchWithoutLink(kind, frame);
    } else if (kind == VerbsFrame.OPEN) {
      link.onPeerOpened();
    } else if (kind == VerbsFrame.CLOSE) {
      link.onPeerClosed(frame, new LinkException(peer, closingReason(frame)));
    } else {
      return link.onFrame(frame);
    }
    return true;
  }

  private void dispatchWithoutLink(int kind, VerbsFrame frame) {
    if (kind == VerbsFrame.OPEN) {
      openedEarly.add(frame.lane());
    } else if (kind == VerbsFrame.CLOSE) {
      if (openedEarly.remove(frame.lane())) {
        closedEarly.put(frame.lane(), closingReason(frame));
      }
    } else if (kind == VerbsFrame.REQUEST && !bulk().isStale(frame)) {
      // The peer has posted receives that nothing will fill, ahead of other lanes' receives.
      bulk().restart();
    }
  }

  private String closingReason(VerbsFrame frame) {
    boolean severed = frame.word(0) != 0;
    suspect |= severed;
    return "rank " + peer + (severed ? " severed the link" : " closed the link");
  }

  private void failWith(Throwable cause) {
    String shortage = ShortageException.describe(cause);
    String reason = shortage == null ? String.valueOf(cause.getMessage()) : shortage;
    failConnection(failure(reason, cause), reason, shortage != null);
  }

  private void failConnection(String reason) {
    failConnection(failure(reason, null), reason, false);
  }

  private LinkException failure(String reason, @Nullable Throwable cause) {
    return new LinkException(peer, "RDMA with rank " + peer + " failed: " + reason, cause);
  }

  /** If it runs out of memory, the next {@link #drive} repeats it. */
  private void failConnection(LinkException failure, String reason, boolean exhausted) {
    for (int i = links.size() - 1; i >= 0; i--) {
      VerbsLink link = links.at(i);
      // A lane that was opened to recover from a failure moves on if these queue pairs caused it.
      if (!suspect || !link.isUnused()) {
        link.fail(failure);
        links.remove(link);
      }
    }
    destroyQueuePairs(reason);
    handshake.abandon(reason, exhausted);
    fault = null;
    suspect = false;
    for (int i = 0; i < links.size(); i++) {
      links.at(i).announce();
    }
  }

  private void end(String reason) {
    LinkException failure = new LinkException(peer, reason);
    for (VerbsLink link : links.removeAll()) {
      link.fail(failure);
    }
    endReason = reason;
    destroyQueuePairs(null);
  }

  private void destroyQueuePairs(@Nullable String breakage) {
    ready = false;
    if (bulk != null) {
      bulk.close();
      bulk = null;
    }
    if (frames != null) {
      frames.close(breakage);
      frames = null;
    }
    linksToFlush.clear();
    openedEarly.clear();
  }
}
